#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace seawall::backend::sentinel {

struct Address {
  /// As it was given: a name or an IP address.
  std::string host;
  /// What `host` last resolved to.
  std::string ip;
  uint16_t port = 0;

  bool matches(std::string_view other_host, int64_t other_port) const {
    return port == other_port && (host == other_host || ip == other_host);
  }
  bool matches(const Address& other) const {
    return port == other.port && (host == other.host || ip == other.ip);
  }
};

std::optional<uint16_t> parse_port(std::string_view text);

}  // namespace seawall::backend::sentinel
