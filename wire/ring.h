#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace seawall::wire {

/// A queue whose elements are numbered in order of arrival, and can be reached by that number.
/// It allocates only to grow. Elements are reused, not destroyed: `push` returns an old one.
template <class T>
class Ring {
 public:
  bool empty() const { return head_ == tail_; }
  size_t size() const { return tail_ - head_; }
  uint64_t front_number() const { return head_; }
  uint64_t end_number() const { return tail_; }

  T& operator[](uint64_t number) { return slots_[number & mask_]; }
  const T& operator[](uint64_t number) const { return slots_[number & mask_]; }
  T& front() { return (*this)[head_]; }
  T& back() { return (*this)[tail_ - 1]; }
  const T& back() const { return (*this)[tail_ - 1]; }

  T& push() {
    if (slots_.empty() || size() > mask_) [[unlikely]]
      grow();
    return (*this)[tail_++];
  }
  void pop() { ++head_; }
  /// Gives back the memory of an empty ring.
  void trim() {
    if (empty()) slots_ = std::vector<T>();
  }

 private:
  void grow() {
    std::vector<T> larger(slots_.empty() ? 4 : 2 * slots_.size());
    for (uint64_t number = head_; number != tail_; ++number) {
      larger[number & (larger.size() - 1)] = std::move((*this)[number]);
    }
    slots_.swap(larger);
    mask_ = slots_.size() - 1;
  }

  std::vector<T> slots_;
  uint64_t mask_ = 0;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

}  // namespace seawall::wire
