#pragma once

#include <string_view>

namespace seawall::wire {

/// The Redis release whose behaviour Seawall matches. Clients choose features by it.
inline constexpr std::string_view redis_version = "7.0.15";

std::string_view seawall_version();

}  // namespace seawall::wire
