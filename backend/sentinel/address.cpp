#include "backend/sentinel/address.h"

#include "wire/numbers.h"

namespace seawall::backend::sentinel {

std::optional<uint16_t> parse_port(std::string_view text) {
  const int64_t port = wire::parse_integer(text).value_or(0);
  return port > 0 && port <= UINT16_MAX ? std::optional<uint16_t>(port) : std::nullopt;
}

}  // namespace seawall::backend::sentinel
