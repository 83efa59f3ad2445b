#include <arpa/inet.h>
#include <sys/un.h>

#include "proxy/config/config.h"
#include "wire/log.h"
#include "wire/numbers.h"

namespace seawall::proxy {
namespace {

constexpr std::string_view unix_scheme = "unix:";

bool is_host_name(std::string_view host) {
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '.' || c == '_';
  };
  return std::all_of(host.begin(), host.end(), fits) &&
         host.find_first_not_of("0123456789.") != std::string_view::npos;
}

Result<Address> parse_socket(std::string_view path, const std::filesystem::path& folder) {
  if (path.empty()) return Error(R"(names no socket, as in "unix:/run/seawall/seawall.sock")");
  const std::string whole = (folder / path).lexically_normal();
  if (constexpr size_t most = sizeof sockaddr_un::sun_path - 1; whole.size() > most) {
    return fail("the path of a socket may have {} bytes at most: {}", most, whole);
  }
  return Address{std::string(unix_scheme) + whole};
}

}  // namespace

bool Address::is_local() const { return is_unix() || host.starts_with("127.") || host == "::1"; }

std::string Address::path() const { return host.substr(unix_scheme.size()); }

std::string Address::text() const {
  if (is_unix()) return host;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<Address> parse_address(std::string_view text, const AddressForms& forms) {
  if (forms.sockets_in && text.starts_with(unix_scheme)) {
    return parse_socket(text.substr(unix_scheme.size()), *forms.sockets_in);
  }
  // A URL may hold a password, so it is not repeated.
  if (text.find('@') != std::string_view::npos || text.find("://") != std::string_view::npos) {
    return Error(R"(takes a host and a port, as in "127.0.0.1:7379", and not a URL)");
  }
  const size_t colon = text.rfind(':');
  const auto port =
      colon == std::string_view::npos ? std::nullopt : wire::parse_integer(text.substr(colon + 1));
  if (!port || *port < 1 || *port > UINT16_MAX) {
    return fail(R"({} needs a port from 1 to 65535, as in "127.0.0.1:7379")", log::quoted(text));
  }

  std::string host(text.substr(0, colon));
  if (host == "localhost") host = "127.0.0.1";
  if (forms.names && is_host_name(host)) return Address{host, static_cast<uint16_t>(*port)};
  const int family = host.starts_with('[') && host.ends_with(']') ? AF_INET6 : AF_INET;
  if (family == AF_INET6) host = host.substr(1, host.size() - 2);

  in6_addr bytes{};
  if (inet_pton(family, host.c_str(), &bytes) != 1) {
    return fail(R"({} needs {}an IP address, as in "127.0.0.1:7379" or "[::1]:7379")",
                log::quoted(text), forms.names ? "a host name or " : "");
  }
  char usual_spelling[INET6_ADDRSTRLEN];
  inet_ntop(family, &bytes, usual_spelling, sizeof usual_spelling);
  return Address{usual_spelling, static_cast<uint16_t>(*port)};
}

}  // namespace seawall::proxy
