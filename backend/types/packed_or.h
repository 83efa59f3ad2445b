#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "backend/store/memory.h"

namespace seawall::backend {

/// The 16-byte body of a collection: a run of packed records while it is small, and a `Large`
/// from `promote` on. It knows the records' number and total size; their layout is the owner's,
/// who may note which one is in use in `layout`.
template <class Large>
class PackedOr {
 public:
  PackedOr() = default;
  PackedOr(PackedOr&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  PackedOr& operator=(PackedOr&& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~PackedOr() {
    if (!packed())
      delete &large();
    else if (state_.data != nullptr)
      memory::release(state_.data);
  }

  bool packed() const { return !state_.promoted; }
  Large& large() const { return *static_cast<Large*>(state_.data); }

  /// Drops the packed records in favour of `large`.
  void promote(std::unique_ptr<Large> large) {
    PackedOr old = std::move(*this);
    state_.data = large.release();
    state_.promoted = true;
  }

  const char* begin() const { return static_cast<const char*>(state_.data); }
  const char* end() const { return begin() + state_.bytes; }
  size_t count() const { return state_.count; }
  unsigned layout() const { return state_.layout; }
  void set_layout(unsigned layout) { state_.layout = layout; }
  size_t packed_memory() const { return memory::size_of(state_.data); }

  /// Whether the counters have room for one more record, whatever the configuration allows.
  bool can_add(size_t bytes) const {
    return state_.bytes + bytes < max_bytes && state_.count < max_count;
  }

  /// Replaces `removed` bytes at `at` by a gap of `added` bytes, which it returns, and changes the
  /// count by `records`. Pointers into the run do not survive it.
  char* splice(const char* at, size_t removed, size_t added, ptrdiff_t records) {
    const size_t offset = at - begin();
    const size_t tail = state_.bytes - offset - removed;
    const size_t bytes = offset + added + tail;
    if (added > removed && bytes > packed_memory())
      state_.data = memory::reallocate(state_.data, bytes);
    if (added != removed && tail > 0)
      std::memmove(data() + offset + added, data() + offset + removed, tail);
    if (added < removed && bytes < packed_memory() / 2)
      state_.data = memory::reallocate(state_.data, bytes);
    state_.bytes = bytes;
    state_.count += records;
    return data() + offset;
  }

  PackedOr clone_packed() const {
    PackedOr copy;
    if (state_.bytes > 0)
      std::memcpy(copy.splice(nullptr, 0, state_.bytes, count()), begin(), state_.bytes);
    copy.set_layout(layout());
    return copy;
  }

 private:
  static constexpr size_t max_bytes = size_t{1} << 30;
  static constexpr size_t max_count = size_t{1} << 26;

  char* data() { return static_cast<char*>(state_.data); }

  struct State {
    void* data = nullptr;
    uint32_t bytes = 0;
    uint32_t count : 27 = 0;
    uint32_t layout : 4 = 0;
    uint32_t promoted : 1 = 0;
  } state_;
};

}  // namespace seawall::backend
