#include "proxy/pause.h"

#include <condition_variable>
#include <memory>
#include <mutex>

namespace seawall::proxy {
namespace {

constexpr Duration first_patience = std::chrono::milliseconds(20);

struct Meeting {
  void attend() {
    std::unique_lock lock(mutex);
    ++arrived;
    changed.notify_all();
    changed.wait(lock, [this] { return over; });
  }

  std::mutex mutex;
  std::condition_variable changed;
  size_t arrived = 0;
  bool over = false;
};

}  // namespace

void while_paused(std::span<Executor* const> loops, const Task& task) {
  for (Duration patience = first_patience;; patience *= 2) {
    const auto meeting = std::make_shared<Meeting>();
    for (Executor* loop : loops) loop->post([meeting] { meeting->attend(); });
    const auto all_came = [&] { return meeting->arrived == loops.size(); };
    std::unique_lock lock(meeting->mutex);
    const bool complete = meeting->changed.wait_for(lock, patience, all_came);
    if (complete) task();
    meeting->over = true;
    meeting->changed.notify_all();
    if (complete) return;
    meeting->changed.wait(lock, all_came);
  }
}

}  // namespace seawall::proxy
