#pragma once

#include <map>

#include "proxy/guard/executor.h"
#include "wire/net/event_loop.h"

namespace seawall::proxy {

/// An event loop as the guard's Executor. All its timed tasks share one timer.
class LoopExecutor final : public Executor {
 public:
  explicit LoopExecutor(wire::EventLoop& loop) : loop_(loop), timer_(loop) {}

  Time now() const override { return wire::Clock::now(); }
  void post(Task task) override { loop_.post(std::move(task)); }
  void post_at(Time time, Task task) override;

 private:
  void schedule(Time time, Task task);
  void set_timer();

  wire::EventLoop& loop_;
  wire::Timer timer_;
  std::multimap<Time, Task> tasks_;
};

}  // namespace seawall::proxy
