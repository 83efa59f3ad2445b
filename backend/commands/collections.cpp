#include "backend/commands/collections.h"

#include <algorithm>
#include <cmath>

namespace seawall::backend {

Result<IndexRange> IndexRange::parse(std::string_view start, std::string_view stop) {
  IndexRange range;
  range.start = TRY(wire::to_integer(start));
  range.stop = TRY(wire::to_integer(stop));
  return range;
}

Slice IndexRange::within(size_t size) const {
  const auto length = static_cast<int64_t>(size);
  const int64_t first = start < 0 ? std::max<int64_t>(0, length + start) : start;
  const int64_t last = stop < 0 ? length + stop : std::min(stop, length - 1);
  if (first > last) return {};
  return {static_cast<size_t>(first), static_cast<size_t>(last - first + 1)};
}

Result<size_t> parse_count(std::string_view word) {
  return TRY(wire::to_integer(word, 0, INT64_MAX, "ERR value is out of range, must be positive"));
}

Result<size_t> parse_key_count(std::string_view word) {
  return TRY(wire::to_integer(word, 1, INT64_MAX, "ERR numkeys should be greater than 0"));
}

std::optional<double> parse_loose_double(std::string_view word) {
  if (const auto value = wire::parse_double(word)) return value;
  const std::string text(word);
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  return *end != '\0' || std::isnan(value) ? std::nullopt : std::optional(value);
}

Outcome wait_or_time_out(Context& ctx, Reply& out, const Wait& wait) {
  if (ctx.can_park()) return ctx.park(wait);
  out.null_array();
  return done;
}

}  // namespace seawall::backend
