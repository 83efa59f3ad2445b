#include "proxy/config/gateway_reader.h"

namespace seawall::proxy {
namespace {

constexpr int64_t max_threads = 256;
constexpr int64_t max_rate = 100'000'000;

void check_exposure(const Section& section, const Address& address, bool has_login) {
  if (address.is_local() || has_login) return;
  section.refuse("listen", fmt::format("{} is not a loopback address, so gateway.password is "
                                       "required, or users in gateway.aclfile",
                                       address.host));
}

void read_listen(const Section& gateway, Config& config) {
  config.listen.clear();
  for (const std::string& text : gateway.texts("listen")) {
    const auto address =
        gateway.accept("listen", parse_address(text, {.sockets_in = config.folder}));
    if (!address) continue;
    if (config.listens_on(*address)) gateway.refuse("listen", "has an address twice");
    check_exposure(gateway, *address, gateway.has("password") || gateway.has("aclfile"));
    config.listen.push_back(*address);
  }
}

ListenerTls read_tls(const Section& tls) {
  tls.allow({"cert", "key", "client_ca"});
  tls.require("cert");
  tls.require("key");
  return {tls.file("cert").value_or(""), tls.file("key").value_or(""),
          tls.file("client_ca").value_or("")};
}

RateLimits read_rate_limits(const Section& gateway) {
  if (!gateway.has_table("rate_limit")) {
    return {.usual = gateway.integer("rate_limit", 0, max_rate).value_or(0)};
  }
  const Section table = *gateway.section("rate_limit");
  RateLimits limits;
  for (const std::string& user : table.keys()) {
    (user == "*" ? limits.usual : limits.by_user[user]) =
        table.integer(user, 0, max_rate).value_or(0);
  }
  return limits;
}

}  // namespace

void read_gateway(const Section& gateway, Config& config) {
  gateway.allow({"listen", "socket_mode", "tls", "threads", "password", "aclfile", "rate_limit",
                 "drain_timeout"});
  if (gateway.has("listen")) read_listen(gateway, config);
  const int64_t mode = gateway.integer("socket_mode", 1, INT32_MAX).value_or(config.socket_mode);
  // 660 is what one writes for chmod, and TOML reads it as a decimal number.
  if (mode > 0777) gateway.refuse("socket_mode", "is written in octal, as in 0o660");
  config.socket_mode = static_cast<unsigned>(mode);
  if (const auto tls = gateway.section("tls")) config.tls = read_tls(*tls);
  config.threads = gateway.integer("threads", 0, max_threads).value_or(0);
  config.password = gateway.filled_text("password").value_or("");
  config.aclfile = gateway.file("aclfile").value_or("");
  config.rate_limits = read_rate_limits(gateway);
  config.drain_timeout = gateway.duration("drain_timeout", Millis()).value_or(config.drain_timeout);
}

void read_admin(const Section& admin, Config& config) {
  admin.allow({"listen"});
  const auto listen = admin.text("listen");
  if (!listen) return;
  config.admin = listen == "off" ? std::nullopt : admin.accept("listen", parse_address(*listen));
  if (!config.admin) return;
  config.admin_required = true;
  check_exposure(admin, *config.admin, config.has_login());
  if (config.listens_on(*config.admin)) admin.refuse("listen", "is also the gateway's address");
}

void read_log(const Section& section, Config& config) {
  section.allow({"format", "level"});
  config.log.json = section.choice("format", {"text", "json"}) == "json";
  const auto level = section.choice("level", {"debug", "info", "warning", "error"});
  if (!level) return;
  config.log.level = level == "debug"     ? log::Level::debug
                     : level == "warning" ? log::Level::warning
                     : level == "error"   ? log::Level::error
                                          : log::Level::info;
}

}  // namespace seawall::proxy
