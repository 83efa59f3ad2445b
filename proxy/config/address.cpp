#include <arpa/inet.h>

#include "proxy/config/config.h"
#include "wire/log.h"
#include "wire/numbers.h"

namespace seawall::proxy {

bool Address::is_loopback() const { return host.starts_with("127.") || host == "::1"; }

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<Address> parse_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : wire::parse_integer(text.substr(colon + 1));
  if (!port || *port < 1 || *port > UINT16_MAX) {
    return fail(R"({} needs a port from 1 to 65535, as in "127.0.0.1:7379")", log::quoted(text));
  }

  std::string host(text.substr(0, colon));
  if (host == "localhost") host = "127.0.0.1";
  const int family = host.starts_with('[') && host.ends_with(']') ? AF_INET6 : AF_INET;
  if (family == AF_INET6) host = host.substr(1, host.size() - 2);

  in6_addr bytes{};
  if (inet_pton(family, host.c_str(), &bytes) != 1) {
    return fail(R"({} needs an IP address, as in "127.0.0.1:7379" or "[::1]:7379")",
                log::quoted(text));
  }
  char usual_spelling[INET6_ADDRSTRLEN];
  inet_ntop(family, &bytes, usual_spelling, sizeof usual_spelling);
  return Address{usual_spelling, static_cast<uint16_t>(*port)};
}

}  // namespace seawall::proxy
