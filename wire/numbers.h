#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Numbers as Redis reads and writes them.
namespace seawall::wire {

/// Only the one canonical spelling: no plus sign, blanks, leading zeros or "-0".
inline std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  if (text.size() > 1 && text[text[0] == '-'] == '0') return std::nullopt;
  return value;
}

/// What `strtod` reads, infinities included, but not NaN, leading blanks or a value out of range.
std::optional<double> parse_double(std::string_view text);
std::optional<long double> parse_long_double(std::string_view text);

/// A byte count with an optional unit: k, m and g count in thousands, kb, mb and gb in 1024s.
std::optional<uint64_t> parse_size(std::string_view text);

/// The text of a number, without an allocation.
class NumberText {
 public:
  explicit NumberText(int64_t value)
      : size_(std::to_chars(digits_.begin(), digits_.end(), value).ptr - digits_.begin()) {}
  /// 17 significant digits, "inf" or "-inf".
  explicit NumberText(double value);

  std::string_view view() const { return {digits_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  std::array<char, 32> digits_;
  size_t size_;
};

/// At most 17 decimals and no exponent, as INCRBYFLOAT answers.
std::string format_decimal(long double value);

}  // namespace seawall::wire
