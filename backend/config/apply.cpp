#include "backend/config/apply.h"

#include <sys/prctl.h>

#include <filesystem>

#include "wire/log.h"
#include "wire/log_format.h"
#include "wire/session/server.h"

namespace seawall::backend {
namespace {

void apply_limits(wire::Settings& settings, const Config& config) {
  const auto output_limit = [](const Config::OutputLimit& limit) {
    return wire::OutputLimit{limit.hard, limit.soft, limit.soft_seconds};
  };
  settings.max_clients = config.maxclients;
  settings.max_bulk = config.proto_max_bulk_len;
  settings.max_request = config.client_query_buffer_limit;
  settings.max_client_memory = config.maxmemory_clients >= 0
                                   ? config.maxmemory_clients
                                   : config.maxmemory / 100 * -config.maxmemory_clients;
  settings.idle_seconds = config.timeout;
  settings.keepalive_seconds = config.tcp_keepalive;
  settings.tcp_backlog = config.tcp_backlog;
  settings.protected_mode = config.protected_mode;
  settings.normal_output = output_limit(config.normal_output);
  settings.subscriber_output = output_limit(config.pubsub_output);
}

Status add_users(wire::Users& users, const Config& config) {
  if (!config.aclfile.empty() && !config.users.empty()) {
    return Error("users are given both in the configuration and in an aclfile: use one");
  }
  for (const std::vector<std::string>& line : config.users) {
    std::vector<std::string_view> rules{"reset"};
    rules.insert(rules.end(), line.begin() + 1, line.end());
    const Status status = users.set(line.front(), rules);
    if (!status.ok()) return fail("user {}: {}", line.front(), status.message());
  }
  if (config.aclfile.empty()) return {};
  users.file = std::filesystem::absolute(config.aclfile);
  return users.load();
}

}  // namespace

Status configure_server(wire::Server& server, const Config& config) {
  Config started;
  started.dir = config.dir;
  TRY(apply_changes(server, started, config));
  TRY(load_certificates(server, config));
  return add_users(server.users(), config);
}

Status load_certificates(wire::Server& server, const Config& config) {
  if (config.tls_port == 0 && !config.tls_replication && !config.tls_cluster) return {};
  if (config.tls.cert.empty()) return Error("TLS needs tls-cert-file");
  const bool verifies = config.tls.verify != wire::TlsOptions::Verify::no ||
                        config.tls_replication || config.tls_cluster;
  if (verifies && config.tls.ca_file.empty() && config.tls.ca_folder.empty()) {
    return Error(
        "tls-auth-clients, tls-replication and tls-cluster need tls-ca-cert-file or "
        "tls-ca-cert-dir");
  }
  // Nodes know each other by address, so as in Redis the authority alone vouches for them.
  wire::TlsOptions dialing = config.tls;
  dialing.verify = wire::TlsOptions::Verify::yes;
  dialing.verify_name = false;
  if (!config.tls_client_cert.empty()) {
    dialing.cert = config.tls_client_cert;
    dialing.key = config.tls_client_key;
    dialing.key_password = config.tls_client_key_password;
  }
  const auto as_server = TRY(wire::Tls::for_server(config.tls));
  const auto as_client = TRY(wire::Tls::for_client(dialing));
  if (config.is_node) server.accepting_tls->adopt(*as_server);
  server.dialing_tls->adopt(*as_client);
  return {};
}

Status for_each_bound_host(const Config& config,
                           const std::function<Status(const std::string&)>& listen) {
  for (std::string_view address : config.bind) {
    const bool optional = address.starts_with('-');
    address.remove_prefix(optional);
    Status status = listen(std::string(address == "*"     ? "0.0.0.0"
                                       : address == "::*" ? "::"
                                                          : address));
    if (!status.ok() && !optional) return status;
    if (!status.ok()) log::info("{}", status.message());
  }
  return {};
}

Status listen_on_tcp(wire::Server& server, const Config& config) {
  server.stop_listeners(false);
  return for_each_bound_host(config, [&](const std::string& host) -> Status {
    if (config.port != 0) TRY(server.listen(host, config.port));
    return config.tls_port != 0 ? server.listen(host, config.tls_port, true) : Status();
  });
}

void apply_log_format(const Config& config) {
  log::set_format(config.log_format == "json" ? log::Format::json : log::Format::text);
}

Status apply_changes(wire::Server& server, const Config& old, const Config& config) {
  if (config.dir != old.dir) {
    std::error_code error;
    std::filesystem::current_path(config.dir, error);
    if (error) return fail("{}", error.message());
  }
  if (config.log_format != old.log_format) apply_log_format(config);
  if (config.disable_thp != old.disable_thp) {
    prctl(PR_SET_THP_DISABLE, config.disable_thp ? 1UL : 0UL, 0UL, 0UL, 0UL);
  }
  apply_limits(server.settings(), config);
  wire::Users& users = server.users();
  users.new_users_have_all_channels = config.acl_pubsub_all;
  users.denials().max_entries = config.acllog_max_len;
  if (config.requirepass != old.requirepass) users.require_password(config.requirepass);
  if (config.loglevel != old.loglevel) {
    log::set_level(config.loglevel == LogLevel::warning  ? log::Level::warning
                   : config.loglevel == LogLevel::notice ? log::Level::info
                                                         : log::Level::debug);
  }
  std::string ignored;
  for (const auto& directive : config.inert) {
    if (!old.inert.contains(directive.first)) ignored += " " + directive.first;
  }
  if (!ignored.empty())
    log::info("directives that have no meaning here, and are ignored:{}", ignored);
  return {};
}

}  // namespace seawall::backend
