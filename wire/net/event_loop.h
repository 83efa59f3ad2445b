#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace seawall::wire {

using Clock = std::chrono::steady_clock;

/// One thread's Asio loop. Only `post` and `stop` may be called from other threads.
class EventLoop {
 public:
  explicit EventLoop(size_t index);
  ~EventLoop();

  /// The loop that the calling thread runs; null on any other thread.
  static EventLoop* current() { return current_; }
  /// From 0 to the number of loops: an index for per-thread state.
  size_t index() const { return index_; }

  void run();
  void stop();
  /// Runs the handlers that are ready, from within a handler that is taking very long.
  void poll();
  /// What `poll` does first: the work that the long handler was going to do next.
  std::function<void()> before_poll;
  /// Runs `task` on this loop, after what is ready now. Tasks from one thread keep their order.
  void post(std::function<void()> task);

  /// The time when the running handler started, or when `refresh_time` was last called.
  Clock::time_point now() const { return now_; }
  int64_t unix_ms() const { return unix_ms_; }
  Clock::time_point refresh_time();

  boost::asio::io_context& context() { return *context_; }

 private:
  static inline thread_local EventLoop* current_ = nullptr;

  size_t index_;
  std::unique_ptr<boost::asio::io_context> context_;
  std::atomic<bool> stopped_ = false;
  Clock::time_point now_;
  int64_t unix_ms_ = 0;
  Clock::time_point offset_measured_;
  Clock::duration unix_offset_{};
};

/// Calls a function later, on its loop. Use it on that loop's thread, or while the loop is not
/// running. Once it is cancelled, set again or destroyed, the earlier function is never called.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  void after(Clock::duration delay, std::function<void()> task);
  /// Again and again, with `period` between the end of one call and the next.
  void every(Clock::duration period, std::function<void()> task);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// How many cores this process may use, by its affinity mask.
size_t usable_cores();

}  // namespace seawall::wire
