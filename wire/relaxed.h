#pragma once

#include <atomic>

namespace seawall {

/// A value that one thread at a time writes and any may read, at the cost of a plain variable.
template <class T>
class Relaxed {
 public:
  constexpr Relaxed(T value = {}) : value_(value) {}
  Relaxed(const Relaxed& other) : value_(other.get()) {}
  Relaxed& operator=(const Relaxed& other) {
    *this = other.get();
    return *this;
  }

  T get() const { return value_.load(std::memory_order_relaxed); }
  operator T() const { return get(); }
  Relaxed& operator=(T value) {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  void operator+=(T amount) { *this = get() + amount; }
  void operator-=(T amount) { *this = get() - amount; }
  void operator++() { *this += 1; }
  void operator--() { *this -= 1; }

 private:
  std::atomic<T> value_;
};

}  // namespace seawall
