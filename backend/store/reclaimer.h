#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace seawall::backend {

/// Frees large things on a thread of its own, in the order given.
class Reclaimer {
 public:
  Reclaimer();
  /// Finishes what is queued.
  ~Reclaimer();

  /// `release` frees `objects` values of about `bytes` in all. If the queue is full, the caller
  /// runs it at once.
  void add(size_t objects, size_t bytes, std::function<void()> release);

  /// Memory that is as good as free, so that nothing is evicted to make room for it.
  size_t pending_bytes() const { return pending_bytes_.load(std::memory_order_relaxed); }
  size_t pending_objects() const { return pending_objects_; }
  size_t freed_objects() const { return freed_objects_; }
  void reset_count() { freed_objects_ = 0; }

 private:
  struct Job {
    size_t objects = 0;
    size_t bytes = 0;
    std::function<void()> release;
  };

  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool stopping_ = false;
  std::atomic<size_t> pending_bytes_ = 0;
  std::atomic<size_t> pending_objects_ = 0;
  std::atomic<size_t> freed_objects_ = 0;
  std::thread thread_;
};

}  // namespace seawall::backend
