#include "proxy/origin/transport.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <libpq-fe.h>

#include "proxy/origin/mysql.h"
#include "proxy/origin/mysql_link.h"
#include "proxy/origin/postgres.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

bool is_this_machine(std::string_view host) {
  in_addr address{};
  const bool is_ipv4 = inet_pton(AF_INET, std::string(host).c_str(), &address) == 1;
  return is_ipv4 ? host.starts_with("127.")
                 : host == "localhost" || host == "::1" || host.starts_with('/');
}

std::string with_option(const std::string& url, std::string_view name, std::string_view value) {
  const char* const joint = url.find('?') == std::string::npos ? "?"
                            : url.ends_with('?')               ? ""
                                                               : "&";
  return fmt::format("{}{}{}={}", url, joint, name, escape_for_url(value));
}

std::string secured_postgres_url(std::string url, const std::string& ca) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  std::map<std::string_view, std::string_view> given;
  for (const PQconninfoOption* option = options.get(); option && option->keyword; ++option) {
    const char* value = option->val || !option->envvar ? option->val : std::getenv(option->envvar);
    if (value) given[option->keyword] = value;
  }
  if (!ca.empty()) url = with_option(url, "sslrootcert", ca);
  if (given.contains("sslmode")) return url;
  if (ca.empty() && !given.contains("sslrootcert")) {
    const auto hosts = wire::split(given[given.contains("hostaddr") ? "hostaddr" : "host"], ",");
    if (!given.contains("service") && std::all_of(hosts.begin(), hosts.end(), is_this_machine)) {
      return url;
    }
    // Before version 16, libpq does not know where the system keeps its authorities.
    url = with_option(url, "sslrootcert", curl_version_info(CURLVERSION_NOW)->cainfo);
  }
  return with_option(url, "sslmode", "verify-full");
}

std::string secured_mysql_url(const std::string& url, const std::string& ca) {
  const Result<Url> parts = parse_mysql_url(url);
  if (!parts.ok()) return url;
  if (!ca.empty()) return with_option(url, "ssl-ca", ca);
  const bool decided = parts->options.contains("ssl") || parts->options.contains("socket");
  return decided || is_this_machine(parts->host) ? url : with_option(url, "ssl", "true");
}

}  // namespace

std::string secured_url(const OriginOptions& origin) {
  if (is_postgres_url(origin.url)) return secured_postgres_url(origin.url, origin.ca);
  return is_mysql_url(origin.url) ? secured_mysql_url(origin.url, origin.ca) : origin.url;
}

}  // namespace seawall::proxy
