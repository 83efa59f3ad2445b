#pragma once

#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

namespace seawall::backend {

struct StreamId {
  uint64_t ms = 0;
  uint64_t sequence = 0;

  static constexpr StreamId max() { return {UINT64_MAX, UINT64_MAX}; }
  // NOLINTNEXTLINE(modernize-use-nullptr): it sees the 0 that the default compares with
  friend auto operator<=>(const StreamId&, const StreamId&) = default;

  std::optional<StreamId> next() const {
    if (*this == max()) return std::nullopt;
    return StreamId{ms + (sequence == UINT64_MAX), sequence + 1};
  }

  std::optional<StreamId> previous() const {
    if (*this == StreamId{}) return std::nullopt;
    return StreamId{ms - (sequence == 0), sequence - 1};
  }
};

/// An id as clients see it: "ms-sequence".
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id) {
    char* dash = std::to_chars(text_.data(), text_.data() + max_digits, id.ms).ptr;
    *dash = '-';
    size_ = std::to_chars(dash + 1, dash + 1 + max_digits, id.sequence).ptr - text_.data();
  }

  operator std::string_view() const { return {text_.data(), size_}; }

 private:
  static constexpr size_t max_digits = 20;
  std::array<char, 2 * max_digits + 1> text_;
  size_t size_;
};

}  // namespace seawall::backend
