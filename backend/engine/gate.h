#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "wire/session/server.h"

namespace seawall::backend {

/// Lets commands run side by side, or one alone. To pass it, a thread writes only a cache line of
/// its own; whoever closes it waits for each of the others to leave.
///
/// Nobody waits long here: a thread that finds the gate closed is turned away, and leaves a task to
/// be run when it opens. Those threads then have a turn before any other may close it again, so a
/// stream of scripts cannot starve them.
class Gate {
 public:
  explicit Gate(wire::Server& server);

  /// With one thread there is nobody to keep out, but for what a busy script's polling runs.
  bool is_solo() const { return solo_; }

  bool try_enter(size_t thread) {
    if (solo_) return !closed_.load(std::memory_order_relaxed);
    threads_[thread].inside.store(true);
    return !closed_.load() || enter_slowly(thread);
  }
  void leave(size_t thread) { threads_[thread].inside.store(false, std::memory_order_release); }

  /// From outside the gate.
  bool try_close(size_t thread);
  void open();
  /// Within the gate: how often it has been closed.
  uint64_t closings() const { return closings_; }

  /// Posts `task` to the thread's loop when the gate is worth trying again.
  void when_open(size_t thread, std::function<void()> task);
  /// Posts those tasks though the gate stays closed, so that they can be told why.
  void wake_all();

 private:
  struct alignas(64) Thread {
    std::atomic<bool> inside = false;
    /// Turns that were granted and are not over; only this thread takes it down.
    std::atomic<int> turns = 0;
    std::vector<std::function<void()>> waiting;
  };

  bool enter_slowly(size_t thread);
  void grant_turn(size_t thread);

  wire::Server& server_;
  std::vector<Thread> threads_;
  const bool solo_ = threads_.size() == 1;
  alignas(64) std::atomic<bool> closed_ = false;
  uint64_t closings_ = 0;
  std::atomic<int> turns_ = 0;
  std::atomic<bool> has_waiting_ = false;
  std::mutex waiting_mutex_;
};

}  // namespace seawall::backend
