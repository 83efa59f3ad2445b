#include "proxy/credentials.h"

#include "wire/session/client.h"

namespace seawall::proxy {
namespace {

using Verify = wire::TlsOptions::Verify;

/// The word that is quoted may be a password that lacks its ">".
std::string without_quoted_word(std::string message) {
  const size_t start = message.find(" modifier '");
  const size_t end = message.rfind("': ");
  if (start == std::string::npos || end == std::string::npos) return message;
  const size_t word = start + std::string_view(" modifier '").size();
  const bool is_command = message[word] == '+' || message[word] == '-';
  return is_command ? message : message.erase(word - 2, end - word + 3);
}

bool is_exposed(const Config& config) {
  return !std::all_of(config.listen.begin(), config.listen.end(), std::mem_fn(&Address::is_local));
}

Result<std::shared_ptr<wire::Tls>> named(std::string_view key,
                                         Result<std::shared_ptr<wire::Tls>> tls) {
  return tls.ok() ? std::move(tls) : fail("{}: {}", key, tls.message());
}

}  // namespace

Result<Credentials> Credentials::read(const Config& config, bool all_channels) {
  Credentials credentials;
  TRY(credentials.read_users(config, all_channels));
  TRY(credentials.read_certificates(config));
  return credentials;
}

Status Credentials::read_users(const Config& config, bool all_channels) {
  users_->require_password(config.password);
  users_->new_users_have_all_channels = all_channels;
  users_->file = config.aclfile;
  if (const Status status = config.aclfile.empty() ? Status() : users_->load(); !status.ok()) {
    return Error(without_quoted_word(status.message()));
  }
  for (const auto& limit : config.rate_limits.by_user) {
    if (config.aclfile.empty() || users_->find(limit.first)) continue;
    return fail("gateway.rate_limit: {} has no user {}", config.aclfile.string(),
                log::quoted(limit.first));
  }
  const wire::User& fallback = *users_->default_user();
  if (!config.password.empty() &&
      (fallback.is_open() || !fallback.permissions()->accepts(config.password))) {
    return fail("{}: its user default takes the place of gateway.password; keep one of the two",
                config.aclfile.string());
  }
  if (!is_exposed(config) || !fallback.is_open()) return {};
  return fail(R"({}: the gateway listens off loopback, so the user default needs a password{})",
              (config.aclfile.empty() ? config.file : config.aclfile).string(),
              config.aclfile.empty() ? "" : R"(, or the line "user default off")");
}

Status Credentials::read_certificates(const Config& config) {
  if (const auto& tls = config.tls) {
    accepting_ = TRY(named(
        "gateway.tls",
        wire::Tls::for_server({.cert = tls->cert,
                               .key = tls->key,
                               .ca_file = tls->client_ca,
                               .verify = tls->client_ca.empty() ? Verify::no : Verify::yes})));
  }
  if (const auto& tls = config.backend.tls) {
    dialing_ = TRY(named("backend.tls",
                         wire::Tls::for_client({.cert = tls->cert,
                                                .key = tls->key,
                                                .ca_file = tls->ca,
                                                .verify = tls->verify ? Verify::yes : Verify::no,
                                                .server_name = tls->server_name})));
  }
  return {};
}

void Credentials::apply(wire::Server& server, const Config& config, const Config& previous) const {
  if (accepting_) server.accepting_tls->adopt(*accepting_);
  if (dialing_) server.dialing_tls->adopt(*dialing_);
  if (!config.aclfile.empty() || !previous.aclfile.empty()) {
    replace_users(server);
  } else if (!config.password.empty() || !previous.password.empty()) {
    // Also if it is the same, since a command may have changed it or taken it away.
    server.users().require_password(config.password);
  }
  if (!config.aclfile.empty() && users_->default_user()->is_open()) {
    log::warning(R"(Clients need no login: give the user default a password in {}, or turn it off)",
                 config.aclfile.string());
  }
}

void Credentials::replace_users(wire::Server& server) const {
  wire::Users& live = server.users();
  live.file = users_->file;
  for (const auto& user : live.all()) {
    if (!users_->find(user->name())) live.remove(user->name());
  }
  for (const auto& user : users_->all()) {
    std::ignore = live.set(user->name(), {});
    const auto changed = live.find(user->name());
    changed->replace(*user->permissions());
    if (live.on_change) live.on_change(*changed);
  }
  for (const auto& client : server.clients().all()) {
    const auto user = client->shared_user();
    if (live.find(user->name()) != user) client->kill("its user has been removed");
  }
}

}  // namespace seawall::proxy
