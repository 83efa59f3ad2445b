#include "proxy/loop_executor.h"

namespace seawall::proxy {

void LoopExecutor::post_at(Time time, Task task) {
  if (time <= now()) return post(std::move(task));
  if (wire::EventLoop::current() == &loop_) return schedule(time, std::move(task));
  post([this, time, task = std::move(task)]() mutable { schedule(time, std::move(task)); });
}

void LoopExecutor::schedule(Time time, Task task) {
  const auto added = tasks_.emplace(time, std::move(task));
  if (added == tasks_.begin()) set_timer();
}

void LoopExecutor::set_timer() {
  if (tasks_.empty()) return;
  timer_.after(tasks_.begin()->first - now(), [this] {
    for (const Time due = now(); !tasks_.empty() && tasks_.begin()->first <= due;) {
      tasks_.extract(tasks_.begin()).mapped()();
    }
    set_timer();
  });
}

}  // namespace seawall::proxy
