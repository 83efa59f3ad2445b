#pragma once

#include <chrono>
#include <functional>

namespace seawall::proxy {

using Time = std::chrono::steady_clock::time_point;
using Duration = std::chrono::steady_clock::duration;

using Task = std::function<void()>;

/// The requests that one client has sent together, and that are being executed.
class Batch {
 public:
  /// Runs `task` on the client's thread, after the last of them.
  virtual void at_end(Task task) = 0;

 protected:
  ~Batch() = default;
};

/// A thread that runs tasks one at a time, and its clock. Any thread may call it. Tests inject one
/// whose time they move by hand. As a Batch, it stands for the task that is running.
class Executor : public Batch {
 public:
  virtual ~Executor() = default;

  virtual Time now() const = 0;
  virtual void post(Task task) = 0;
  virtual void post_at(Time time, Task task) = 0;
  void at_end(Task task) final { post(std::move(task)); }
};

}  // namespace seawall::proxy
