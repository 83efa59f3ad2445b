#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "backend/store/memory.h"

namespace seawall::backend {

/// A string that is too long to stand in its entry, or whose key is.
class LongString {
 public:
  LongString() = default;
  LongString(LongString&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  ~LongString() { memory::release(data_); }

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view encoding() const { return "raw"; }
  size_t memory_usage() const { return memory::size_of(data_); }

  LongString clone() const {
    LongString copy;
    copy.resize(size_);
    std::copy_n(data_, size_, copy.data_);
    return copy;
  }

  /// Keeps the bytes that fit; new ones are not set. A string that grows gets room to grow again.
  void resize(size_t size) {
    const size_t capacity = memory::size_of(data_);
    if (size > capacity || size < capacity / 2) {
      const size_t spare = size > size_ ? size_ / 4 : 0;
      data_ = static_cast<char*>(memory::reallocate(data_, size + spare));
    }
    size_ = size;
  }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace seawall::backend
