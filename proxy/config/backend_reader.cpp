#include "proxy/config/backend_reader.h"

namespace seawall::proxy {
namespace {

using Kind = BackendConfig::Kind;

void refuse_any(const Section& section, Section::Names keys, std::string_view cause) {
  for (const std::string_view key : keys) {
    if (section.has(key)) section.refuse(key, cause);
  }
}

std::optional<bool> reads_from_replicas(const Section& section, const BackendConfig& backend) {
  const auto source = section.choice("read_from", {"primary", "replicas"});
  if (source == "replicas" && !backend.is_remote()) {
    section.refuse("read_from", "the embedded backend has no replicas to read from");
  }
  return source ? std::optional(source == "replicas") : std::nullopt;
}

void read_options(const Section& section, Config& config) {
  refuse_any(section, {"nodes", "username", "password", "tls"},
             R"(is for a remote backend, and the embedded one would ignore it: remove it, or )"
             R"(set kind to "standalone", "sentinel" or "cluster")");
  const auto options = section.section("options");
  if (!options) return;
  for (const std::string& name : options->keys()) {
    if (const auto value = options->directive(name)) {
      config.backend_options.push_back({name, *value, options->place(name)});
    }
  }
}

void read_login(const Section& section, const std::string& prefix, std::string& username,
                std::string& password) {
  username = section.filled_text(prefix + "username").value_or("");
  password = section.filled_text(prefix + "password").value_or("");
  if (section.has(prefix + "username")) section.require(prefix + "password");
}

std::optional<BackendTls> read_tls(const Section& section) {
  if (!section.has_table("tls")) {
    return section.flag("tls").value_or(false) ? std::optional(BackendTls()) : std::nullopt;
  }
  const Section tls = *section.section("tls");
  tls.allow({"ca", "cert", "key", "server_name", "verify"});
  if (tls.has("cert")) tls.require("key");
  if (tls.has("key")) tls.require("cert");
  return BackendTls{tls.file("ca").value_or(""), tls.file("cert").value_or(""),
                    tls.file("key").value_or(""), tls.filled_text("server_name").value_or(""),
                    tls.flag("verify").value_or(true)};
}

void read_remote(const Section& section, Config& config) {
  BackendConfig& backend = config.backend;
  refuse_any(section, {"options"}, "only the embedded backend takes options");
  section.require("nodes");
  backend.tls = read_tls(section);
  for (const std::string& node : section.texts("nodes")) {
    auto address = section.accept("nodes", parse_address(node, {config.folder, true}));
    if (!address) continue;
    if (config.listens_on(*address)) section.refuse("nodes", "has the gateway's own address");
    if (address->is_unix() && backend.kind == Kind::cluster) {
      section.refuse("nodes", "a cluster's nodes are reached over TCP");
    }
    // A certificate is checked against the name as it was written.
    if (backend.tls && node.starts_with("localhost:")) address->host = "localhost";
    backend.nodes.push_back(*address);
  }
  read_login(section, "", backend.username, backend.password);
  if (backend.kind != Kind::sentinel) return;
  section.require("master");
  backend.master = section.filled_text("master").value_or("");
  read_login(section, "sentinel_", backend.sentinel_username, backend.sentinel_password);
}

}  // namespace

void read_backend(const Section& section, Config& config) {
  section.allow({"kind", "nodes", "master", "username", "password", "sentinel_username",
                 "sentinel_password", "read_from", "timeout", "tls", "options"});
  BackendConfig& backend = config.backend;
  const auto kind = section.choice("kind", {"embedded", "standalone", "sentinel", "cluster"});
  if (!kind && section.has("kind")) return;
  backend.kind = kind == "standalone" ? Kind::standalone
                 : kind == "sentinel" ? Kind::sentinel
                 : kind == "cluster"  ? Kind::cluster
                                      : Kind::embedded;
  backend.read_from_replicas = reads_from_replicas(section, backend).value_or(false);
  backend.timeout = section.duration("timeout").value_or(backend.timeout);
  if (backend.kind != Kind::sentinel) {
    refuse_any(section, {"master", "sentinel_username", "sentinel_password"},
               R"(is only for kind = "sentinel")");
  }
  backend.is_remote() ? read_remote(section, config) : read_options(section, config);
}

void read_rule_backend(const Section& section, const BackendConfig& backend, RuleConfig& rule) {
  rule.near_cache = section.flag("near_cache").value_or(false);
  rule.read_from_replicas = reads_from_replicas(section, backend);
}

}  // namespace seawall::proxy
