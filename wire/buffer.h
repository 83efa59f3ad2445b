#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace seawall::wire {

/// Growable bytes that are written in place, without being cleared first.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  char* data() { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  /// Makes room for `bytes` more and returns where they go; `commit` then says how many came.
  char* prepare(size_t bytes) {
    if (capacity_ - size_ < bytes) [[unlikely]]
      grow(bytes);
    return data_ + size_;
  }
  void commit(size_t bytes) { size_ += bytes; }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(prepare(bytes.size()), bytes.data(), bytes.size());
    commit(bytes.size());
  }
  void insert(size_t offset, std::string_view bytes);
  void drop_front(size_t bytes);
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  /// Grows or shrinks the block, but never below `size()`.
  void set_capacity(size_t capacity);

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  void grow(size_t bytes);

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace seawall::wire
