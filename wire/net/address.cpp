#include "wire/net/address.h"

#include <arpa/inet.h>

#include <array>

namespace seawall::wire {

std::optional<std::string> parse_ip(std::string_view text) {
  const std::string given(text);
  const int family = text.find(':') == text.npos ? AF_INET : AF_INET6;
  in6_addr bytes{};
  if (text.find('\0') != text.npos || ::inet_pton(family, given.c_str(), &bytes) != 1) {
    return std::nullopt;
  }
  std::array<char, INET6_ADDRSTRLEN> spelled{};
  return family == AF_INET ? given : ::inet_ntop(family, &bytes, spelled.data(), spelled.size());
}

std::string host_of(std::string_view endpoint) {
  const size_t brackets = endpoint.starts_with('[');
  return std::string(endpoint.substr(brackets, endpoint.rfind(':') - 2 * brackets));
}

}  // namespace seawall::wire
