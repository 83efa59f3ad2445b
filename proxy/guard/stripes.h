#pragma once

#include <array>
#include <atomic>
#include <shared_mutex>

namespace seawall::proxy {

/// Threads are numbered in the order in which they first ask.
inline size_t thread_number() {
  static std::atomic<size_t> next = 0;
  thread_local const size_t number = next++;
  return number;
}

/// Several of T, each on cache lines of its own, so that threads which use different ones do not
/// slow each other. Two threads or hashes may share one.
template <class T, size_t count>
class Stripes {
 public:
  T& operator[](size_t hash) { return stripes_[hash % count].value; }
  T& of_this_thread() { return (*this)[thread_number()]; }

 private:
  struct alignas(64) Stripe {
    T value{};
  };

  std::array<Stripe, count> stripes_;
};

/// Enough for the event loops of a large machine. ThreadSanitizer lets a thread hold 64 locks.
inline constexpr size_t thread_stripes = 48;

/// A shared mutex for what all threads read all the time. A reader writes only to its own thread's
/// cache line, and a writer locks every one.
class ReadMostlyMutex {
 public:
  void lock_shared() { locks_.of_this_thread().lock_shared(); }
  void unlock_shared() { locks_.of_this_thread().unlock_shared(); }
  void lock() {
    for (size_t stripe = 0; stripe < thread_stripes; ++stripe) locks_[stripe].lock();
  }
  void unlock() {
    for (size_t stripe = 0; stripe < thread_stripes; ++stripe) locks_[stripe].unlock();
  }

 private:
  Stripes<std::shared_mutex, thread_stripes> locks_;
};

}  // namespace seawall::proxy
