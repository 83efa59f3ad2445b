#include "proxy/client_batch.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// A stream of requests that never pauses is cut into batches after this many looks.
constexpr int most_looks = 50;
constexpr Duration between_looks = 1ms;

/// Waits for the client's input to pause, and then for the backend to answer all that came before.
struct RunAtEnd {
  std::shared_ptr<wire::Client> client;
  Executor* loop;
  Task task;
  int looks = 0;
  uint64_t answered = 0;
  std::optional<uint64_t> calls;

  void operator()() {
    // While the backend is silent the client is held up, which is no sign of an endless stream.
    const bool silent = std::exchange(answered, client->calls_answered) == client->calls_answered;
    if (!silent || answered >= client->calls_made) ++looks;
    if (!calls && (!client->pipeline_continues() || looks >= most_looks))
      calls = client->calls_made;
    if (client->closed() || (calls && answered >= *calls)) return task();
    loop->post_at(loop->now() + between_looks, *this);
  }
};

}  // namespace

void ClientBatch::at_end(Task task) {
  loop_.post(RunAtEnd{client_.shared_from_this(), &loop_, std::move(task)});
}

}  // namespace seawall::proxy
