#pragma once

#include <chrono>
#include <functional>

namespace seawall::proxy {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

/// A thread that runs tasks one at a time, and its clock. Any thread may call it. Tests inject one
/// whose time they move by hand.
class Executor {
 public:
  using Task = std::function<void()>;

  virtual ~Executor() = default;

  virtual Time now() const = 0;
  /// On an event loop, `task` runs only after the batch of requests that is being executed.
  virtual void post(Task task) = 0;
  virtual void post_at(Time time, Task task) = 0;
};

}  // namespace seawall::proxy
