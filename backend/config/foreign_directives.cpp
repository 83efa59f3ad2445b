#include "backend/config/directive.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

struct Inert {
  std::string_view name;
  std::string_view usual;
  std::string_view alias;
};

/// They tune a part of Redis that Seawall lacks or does another way, so a file that has them loads.
constexpr Inert inert_directives[] = {
    {"active-defrag-cycle-max", "25"},
    {"active-defrag-cycle-min", "1"},
    {"active-defrag-ignore-bytes", "104857600"},
    {"active-defrag-max-scan-fields", "1000"},
    {"active-defrag-threshold-lower", "10"},
    {"active-defrag-threshold-upper", "100"},
    {"activedefrag", "no"},
    {"activerehashing", "yes"},
    {"always-show-logo", "no"},
    {"aof-disable-auto-gc", "no"},
    {"aof-rewrite-incremental-fsync", "yes"},
    {"aof-timestamp-enabled", "no"},
    {"aof-use-rdb-preamble", "yes"},
    {"aof_rewrite_cpulist", ""},
    {"bgsave_cpulist", ""},
    {"bind-source-addr", ""},
    {"bio_cpulist", ""},
    {"crash-log-enabled", "yes"},
    {"crash-memcheck-enabled", "yes"},
    {"dynamic-hz", "yes"},
    {"enable-module-command", "no"},
    {"ignore-warnings", ""},
    {"io-threads-do-reads", "no"},
    {"jemalloc-bg-thread", "yes"},
    {"latency-tracking-info-percentiles", "50 99 99.9"},
    {"lazyfree-lazy-eviction", "no"},
    {"lazyfree-lazy-expire", "no"},
    {"lazyfree-lazy-server-del", "no"},
    {"lazyfree-lazy-user-del", "no"},
    {"lazyfree-lazy-user-flush", "no"},
    {"list-compress-depth", "0"},
    {"list-max-listpack-size", "-2", "list-max-ziplist-size"},
    {"maxmemory-eviction-tenacity", "10"},
    {"no-appendfsync-on-rewrite", "no"},
    {"oom-score-adj", "no"},
    {"oom-score-adj-values", "0 200 800"},
    {"proc-title-template", "{title} {listen-addr} {server-mode}"},
    {"propagation-error-behavior", "ignore"},
    {"rdb-del-sync-files", "no"},
    {"rdb-save-incremental-fsync", "yes"},
    {"repl-disable-tcp-nodelay", "no"},
    {"repl-diskless-load", "disabled"},
    {"repl-diskless-sync", "yes"},
    {"repl-diskless-sync-delay", "5"},
    {"repl-diskless-sync-max-replicas", "0"},
    {"replica-ignore-disk-write-errors", "no"},
    {"replica-lazy-flush", "no", "slave-lazy-flush"},
    {"sanitize-dump-payload", "no"},
    {"server_cpulist", ""},
    {"set-proc-title", "yes"},
    {"shutdown-on-sigint", "default"},
    {"shutdown-on-sigterm", "default"},
    {"socket-mark-id", "0"},
    {"supervised", "no"},
    {"syslog-enabled", "no"},
    {"syslog-facility", "local0"},
    {"syslog-ident", "redis"},
};

Directive directive_for(const Inert& inert) {
  const auto set = [&inert](Config& config, std::string_view value) {
    config.inert[std::string(inert.name)] = value;
    return Status();
  };
  const auto get = [&inert](const Config& config) {
    const auto found = config.inert.find(inert.name);
    return found == config.inert.end() ? std::string(inert.usual) : found->second;
  };
  return {.name = inert.name, .access = {set, get, true}, .alias = inert.alias};
}

}  // namespace

std::vector<Directive> foreign_directives() {
  std::vector<Directive> directives;
  for (const Inert& inert : inert_directives) directives.push_back(directive_for(inert));
  return directives;
}

}  // namespace seawall::backend
