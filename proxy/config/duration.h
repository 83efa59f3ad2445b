#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "wire/result.h"

namespace seawall::proxy {

using Millis = std::chrono::milliseconds;

/// Reads "800ms", "1.5s", "10m", "1h30m" or "7d", up to a hundred years.
Result<Millis> parse_duration(std::string_view text);

/// In the largest unit that keeps it whole.
std::string format_duration(Millis duration);

}  // namespace seawall::proxy
