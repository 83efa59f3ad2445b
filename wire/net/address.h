#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace seawall::wire {

/// The one spelling of an IPv4 or IPv6 address; empty for anything else.
std::optional<std::string> parse_ip(std::string_view text);

/// Of "127.0.0.1:6379" or "[::1]:6379", as Endpoints has them.
std::string host_of(std::string_view endpoint);

}  // namespace seawall::wire
