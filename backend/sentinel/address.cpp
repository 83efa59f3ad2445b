#include "backend/sentinel/address.h"

#include <arpa/inet.h>

#include <array>

#include "wire/numbers.h"

namespace seawall::backend::sentinel {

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

std::optional<uint16_t> parse_port(std::string_view text) {
  const int64_t port = wire::parse_integer(text).value_or(0);
  return port > 0 && port <= UINT16_MAX ? std::optional<uint16_t>(port) : std::nullopt;
}

}  // namespace seawall::backend::sentinel
