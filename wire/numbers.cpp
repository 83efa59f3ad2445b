#include "wire/numbers.h"

#include <fast_float/fast_float.h>

#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "wire/text.h"

namespace seawall::wire {
namespace {

// Enough for the largest long double written out in full.
constexpr size_t max_decimal_size = 5 * 1024;

template <class Float>
std::optional<Float> parse_with(Float (*convert)(const char*, char**), std::string_view text) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text[0]))) return std::nullopt;
  const std::string terminated(text);
  char* stop = nullptr;
  errno = 0;
  const Float value = convert(terminated.c_str(), &stop);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (stop != terminated.data() + text.size() || out_of_range || std::isnan(value)) {
    return std::nullopt;
  }
  return value;
}

}  // namespace

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = fast_float::from_chars(text.data(), end, value);
  if (error == std::errc() && stop == end && (std::isnormal(value) || text == "0")) return value;
  return parse_with(std::strtod, text);
}

std::optional<long double> parse_long_double(std::string_view text) {
  if (text.size() >= max_decimal_size) return std::nullopt;
  return parse_with(std::strtold, text);
}

std::optional<uint64_t> parse_size(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, uint64_t>, 8> units{{{"", 1},
                                                                        {"b", 1},
                                                                        {"k", 1000},
                                                                        {"kb", 1 << 10},
                                                                        {"m", 1'000'000},
                                                                        {"mb", 1 << 20},
                                                                        {"g", 1'000'000'000},
                                                                        {"gb", 1 << 30}}};
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc()) return std::nullopt;
  for (const auto& [unit, factor] : units) {
    if (!is_word({stop, text.end()}, unit)) continue;
    if (__builtin_mul_overflow(count, factor, &count)) break;
    return count;
  }
  return std::nullopt;
}

NumberText::NumberText(double value) {
  constexpr double exact_integers = 1e15;
  const bool whole = value != 0 && std::abs(value) < exact_integers && value == std::trunc(value);
  const auto written =
      whole ? std::to_chars(digits_.begin(), digits_.end(), static_cast<int64_t>(value))
            : std::to_chars(digits_.begin(), digits_.end(), value, std::chars_format::general, 17);
  size_ = written.ptr - digits_.begin();
}

std::string format_decimal(long double value) {
  std::array<char, max_decimal_size> digits;
  std::string_view text(digits.data(),
                        std::snprintf(digits.data(), digits.size(), "%.17Lf", value));
  if (text.find('.') != std::string_view::npos) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  return std::string(text == "-0" ? "0" : text);
}

}  // namespace seawall::wire
