#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <utility>

#include "backend/store/memory.h"

namespace seawall::backend {

/// A string that is too long to stand in its entry, or whose key is.
///
/// Its bytes can be lent to a reply, which spares the copy. From then on they never change: the
/// next write takes a copy of its own, and the old block goes with the last reply that holds it.
class LongString {
 public:
  LongString() = default;
  LongString(LongString&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        lent_(std::move(other.lent_)) {}
  ~LongString() {
    if (!lent_) memory::release(data_);
  }

  std::string_view view() const { return {data_, size_}; }
  size_t size() const { return size_; }
  std::string_view encoding() const { return "raw"; }
  size_t memory_usage() const { return memory::size_of(data_); }

  bool is_lent() const { return lent_ != nullptr; }
  const std::shared_ptr<const char>& lend() {
    if (!lent_) lent_ = std::shared_ptr<char>(data_, memory::release, memory::Allocator<char>());
    return lent_;
  }

  LongString clone() const {
    LongString copy;
    copy.resize(size_);
    std::copy_n(data_, size_, copy.data_);
    return copy;
  }

  char* edit() {
    if (lent_) resize(size_);
    return data_;
  }

  /// Keeps the bytes that fit; new ones are not set. A string that grows gets room to grow again.
  void resize(size_t size) {
    const size_t capacity = memory::size_of(data_);
    const size_t roomy = size + (size > size_ ? size_ / 4 : 0);
    if (const auto old = std::move(lent_)) {
      data_ = static_cast<char*>(memory::allocate(roomy));
      std::copy_n(old.get(), std::min(size, size_), data_);
    } else if (size > capacity || size < capacity / 2) {
      data_ = static_cast<char*>(memory::reallocate(data_, roomy));
    }
    size_ = size;
  }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
  std::shared_ptr<const char> lent_;
};

}  // namespace seawall::backend
