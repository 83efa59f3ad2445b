#include "proxy/client_batch.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// A stream of requests that never pauses is cut into batches after this many looks.
constexpr int most_looks = 50;
constexpr Duration between_looks = 1ms;

struct RunAtEnd {
  std::shared_ptr<wire::Client> client;
  Executor* loop;
  Task task;
  int looks = 0;

  void operator()() {
    const bool goes_on = client->pipeline_continues() || client->writes_under_way;
    if (client->closed() || !goes_on || ++looks == most_looks) return task();
    loop->post_at(loop->now() + between_looks, *this);
  }
};

}  // namespace

void ClientBatch::at_end(Task task) {
  loop_.post(RunAtEnd{client_.shared_from_this(), &loop_, std::move(task)});
}

}  // namespace seawall::proxy
