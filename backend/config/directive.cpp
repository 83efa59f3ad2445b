#include "backend/config/directive.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "backend/cluster/message.h"
#include "backend/engine/events.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::backend {
namespace {

using Access = Directive::Access;
using Names = std::vector<std::string_view>;

/// Where a setting lives in a Config.
template <class T>
using Field = std::function<T&(Config&)>;
#define FIELD(path) \
  Field<decltype(Config().path)>([](Config & config) -> auto& { return config.path; })

template <class T, class Parse, class Show>
Access access_to(Field<T> field, Parse parse, Show show) {
  return {
      [=](Config& config, std::string_view text) -> Status {
        field(config) = static_cast<T>(TRY(parse(text)));
        return {};
      },
      [=](const Config& config) { return std::string(show(field(const_cast<Config&>(config)))); }};
}

template <class T>
Access bounded(Field<T> field, int64_t min, int64_t max, bool with_unit) {
  const auto parse = [=](std::string_view text) -> Result<int64_t> {
    const std::optional<int64_t> value =
        with_unit ? std::optional<int64_t>(wire::parse_size(text)) : wire::parse_integer(text);
    if (!value) {
      return Error(with_unit ? "argument must be a memory value"
                             : "argument couldn't be parsed into an integer");
    }
    if (*value >= min && *value <= max) return *value;
    return fail("argument must be between {} and {} inclusive", min, max);
  };
  return access_to(field, parse, [](T value) { return std::to_string(value); });
}

template <class T>
Access number(Field<T> field, int64_t min, int64_t max = INT_MAX) {
  return bounded(field, min, max, false);
}

Access bytes(Field<size_t> field, int64_t min = 0) {
  return bounded(std::move(field), min, INT64_MAX, true);
}

/// `names` are in the order of the values.
template <class T>
Access choice(Field<T> field, const Names& names) {
  const auto parse = [=](std::string_view text) -> Result<size_t> {
    const auto found = std::find(names.begin(), names.end(), wire::lower(text));
    if (found != names.end()) return static_cast<size_t>(found - names.begin());
    if (names == Names{"no", "yes"}) return Error("argument must be 'yes' or 'no'");
    return fail("argument(s) must be one of the following: {}", fmt::join(names, ", "));
  };
  return access_to(field, parse, [=](T value) { return names.at(static_cast<size_t>(value)); });
}

Access yes_or_no(Field<bool> field) { return choice(std::move(field), {"no", "yes"}); }

Access text(Field<std::string> field) {
  return access_to(
      std::move(field), [](std::string_view value) { return Result<std::string_view>(value); },
      [](const std::string& value) { return value; });
}

Access log_format() {
  const auto parse = [](std::string_view name) -> Result<std::string_view> {
    if (wire::is_word(name, "json")) return std::string_view("json");
    // Valkey calls it legacy.
    if (wire::is_word(name, "text") || wire::is_word(name, "legacy"))
      return std::string_view("text");
    return Error("argument(s) must be one of the following: text, json");
  };
  return access_to(FIELD(log_format), parse, [](const std::string& name) { return name; });
}

Access addresses() {
  return {[](Config& config, std::string_view value) {
            const Names words = wire::split(value, " ");
            config.bind.assign(words.begin(), words.end());
            return Status();
          },
          [](const Config& config) { return fmt::to_string(fmt::join(config.bind, " ")); }, true};
}

Result<unsigned> parse_mode(std::string_view text) {
  unsigned mode = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), mode, 8);
  if (error == std::errc() && stop == text.end() && mode <= 0777) return mode;
  return Error("argument must be an octal number from 0 to 777");
}

Result<int64_t> parse_share(std::string_view text) {
  const bool is_percentage = text.ends_with('%');
  const auto value = wire::parse_size(text.substr(0, text.size() - is_percentage));
  if (!value || *value > INT64_MAX) return Error("argument must be a memory or percent value");
  if (is_percentage && *value > 100)
    return Error("percentage argument must be less or equal to 100");
  return static_cast<int64_t>(is_percentage ? -*value : *value);
}

std::string show_share(int64_t share) {
  return share < 0 ? fmt::format("{}%", -share) : std::to_string(share);
}

constexpr size_t event_classes = event_letters.find('n');
constexpr uint16_t all_event_classes = (1 << event_classes) - 1;

Result<uint16_t> parse_events(std::string_view letters) {
  uint16_t events = 0;
  for (const char letter : letters) {
    const size_t bit = event_letters.find(letter);
    if (letter != 'A' && bit == std::string_view::npos) {
      return Error("Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
    }
    events |= letter == 'A' ? all_event_classes : 1 << bit;
  }
  return events;
}

std::string show_events(uint16_t events) {
  const bool all = (events & all_event_classes) == all_event_classes;
  std::string letters = all ? "A" : "";
  for (size_t bit = all ? event_classes : 0; bit < event_letters.size(); ++bit) {
    if (events >> bit & 1) letters += event_letters[bit];
  }
  return letters;
}

Status set_output_limits(Config& config, std::string_view value) {
  const Names words = wire::split(value, " ");
  if (words.size() % 4 != 0)
    return Error("Wrong number of arguments in buffer limit configuration.");
  for (size_t at = 0; at < words.size(); at += 4) {
    const std::string kind = wire::lower(words[at]);
    Config::OutputLimit* limit = kind == "normal"                       ? &config.normal_output
                                 : kind == "pubsub"                     ? &config.pubsub_output
                                 : kind == "replica" || kind == "slave" ? &config.replica_output
                                                                        : nullptr;
    if (!limit) return Error("Invalid client class specified in buffer limit configuration.");
    const auto hard = wire::parse_size(words[at + 1]);
    const auto soft = wire::parse_size(words[at + 2]);
    const int64_t seconds = wire::parse_integer(words[at + 3]).value_or(-1);
    if (!hard || !soft || seconds < 0 || seconds > INT_MAX) {
      return Error("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
    }
    *limit = {*hard, *soft, seconds};
  }
  return {};
}

std::string show_output_limits(const Config& config) {
  const auto show = [](const Config::OutputLimit& limit) {
    return fmt::format("{} {} {}", limit.hard, limit.soft, limit.soft_seconds);
  };
  return fmt::format("normal {} slave {} pubsub {}", show(config.normal_output),
                     show(config.replica_output), show(config.pubsub_output));
}

Access file_name(Field<std::string> field) {
  const auto parse = [](std::string_view name) -> Result<std::string_view> {
    if (!name.empty() && name.find('/') == name.npos && name != "." && name != "..") return name;
    return Error("it must be just a name, not a path");
  };
  return access_to(std::move(field), parse, [](const std::string& name) { return name; });
}

/// A name that goes out on the cluster bus.
Access announced(Field<std::string> field, size_t max_size, bool is_hostname = false) {
  const auto parse = [=](std::string_view name) -> Result<std::string_view> {
    const std::string_view kind = is_hostname ? "Hostnames" : "Addresses";
    if (name.size() > max_size)
      return fail("{} must be less than {} characters", kind, max_size + 1);
    if (cluster::is_plain_name(name) && (!is_hostname || name.find_first_of(":_%") == name.npos))
      return name;
    return fail("{} may only contain alphanumeric characters, hyphens{}", kind,
                is_hostname ? " or dots" : ", dots or colons");
  };
  return access_to(std::move(field), parse, [](const std::string& name) { return name; });
}

Status set_save_points(Config& config, std::string_view value) {
  const Names words = wire::split(value, " ");
  config.save.clear();
  for (size_t at = 0; at < words.size(); at += 2) {
    const int64_t seconds = wire::parse_integer(words[at]).value_or(0);
    const int64_t changes =
        wire::parse_integer(at + 1 < words.size() ? words[at + 1] : "").value_or(-1);
    if (seconds < 1 || changes < 0) return Error("Invalid save parameters");
    config.save.push_back({seconds, changes});
  }
  return {};
}

std::string show_save_points(const Config& config) {
  std::vector<int64_t> numbers;
  for (const auto& point : config.save)
    numbers.insert(numbers.end(), {point.seconds, point.changes});
  return fmt::to_string(fmt::join(numbers, " "));
}

Status set_primary(Config& config, std::string_view value) {
  config.primary_host.clear();
  if (value.empty() || wire::is_word(value, "no one")) return {};
  const Names words = wire::split(value, " ");
  const int64_t port = words.size() == 2 ? wire::parse_integer(words[1]).value_or(-1) : -1;
  if (port < 0 || port > 65535 || !is_host_name(words[0]))
    return Error("it takes a host and a port");
  config.primary_host = words[0];
  config.primary_port = port;
  return {};
}

std::string show_primary(const Config& config) {
  if (!config.is_replica()) return "";
  return fmt::format("{} {}", config.primary_host, config.primary_port);
}

std::vector<Directive> own_directives() {
  using enum Directive::When;
  constexpr int64_t megabyte = 1 << 20;
  const Names who{"no", "yes", "local"};
  return {
      {"bind", addresses()},
      {"port", number(FIELD(port), 0, 65535)},
      {"unixsocket", text(FIELD(unixsocket)), at_start},
      {"unixsocketperm",
       access_to(FIELD(unixsocketperm), parse_mode,
                 [](unsigned mode) { return fmt::format("{:o}", mode); }),
       at_start},
      {"daemonize", yes_or_no(FIELD(daemonize)), at_start},
      {"pidfile", text(FIELD(pidfile)), at_start},
      {"logfile", text(FIELD(logfile)), at_start},
      {"loglevel", choice(FIELD(loglevel), {"debug", "verbose", "notice", "warning"})},
      {"log-format", log_format()},
      {"dir", text(FIELD(dir)), if_permitted},
      {"io-threads", number(FIELD(threads), 0, 1024), at_start},

      {"tls-port", number(FIELD(tls_port), 0, 65535)},
      {"tls-cert-file", text(FIELD(tls.cert))},
      {"tls-key-file", text(FIELD(tls.key))},
      {"tls-key-file-pass", text(FIELD(tls.key_password))},
      {"tls-client-cert-file", text(FIELD(tls_client_cert))},
      {"tls-client-key-file", text(FIELD(tls_client_key))},
      {"tls-client-key-file-pass", text(FIELD(tls_client_key_password))},
      {"tls-ca-cert-file", text(FIELD(tls.ca_file))},
      {"tls-ca-cert-dir", text(FIELD(tls.ca_folder))},
      {"tls-auth-clients", choice(FIELD(tls.verify), {"no", "yes", "optional"})},
      {"tls-replication", yes_or_no(FIELD(tls_replication))},
      {"tls-cluster", yes_or_no(FIELD(tls_cluster))},
      {"tls-protocols", text(FIELD(tls.protocols))},
      {"tls-ciphers", text(FIELD(tls.ciphers))},
      {"tls-ciphersuites", text(FIELD(tls.ciphersuites))},
      {"tls-dh-params-file", text(FIELD(tls.dh_params_file))},
      {"tls-prefer-server-ciphers", yes_or_no(FIELD(tls.prefer_server_ciphers))},
      {"tls-session-caching", yes_or_no(FIELD(tls.session_caching))},
      {"tls-session-cache-size", number(FIELD(tls.session_cache_size), 0)},
      {"tls-session-cache-timeout", number(FIELD(tls.session_seconds), 0)},

      {"protected-mode", yes_or_no(FIELD(protected_mode))},
      {"disable-thp", yes_or_no(FIELD(disable_thp))},
      {"requirepass", text(FIELD(requirepass))},
      {"aclfile", text(FIELD(aclfile)), at_start},
      {"acl-pubsub-default", choice(FIELD(acl_pubsub_all), {"resetchannels", "allchannels"})},
      {"acllog-max-len", number(FIELD(acllog_max_len), 0)},
      {"maxclients", number(FIELD(maxclients), 1)},
      {"timeout", number(FIELD(timeout), 0)},
      {"tcp-keepalive", number(FIELD(tcp_keepalive), 0)},
      {"tcp-backlog", number(FIELD(tcp_backlog), 0), at_start},
      {"proto-max-bulk-len", bounded(FIELD(proto_max_bulk_len), megabyte, UINT32_MAX, true)},
      {"client-query-buffer-limit", bytes(FIELD(client_query_buffer_limit), megabyte)},
      {"maxmemory-clients", access_to(FIELD(maxmemory_clients), parse_share, show_share)},
      {"client-output-buffer-limit", {set_output_limits, show_output_limits, true}},
      {"enable-debug-command", choice(FIELD(enable_debug_command), who), at_start},
      {"enable-protected-configs", choice(FIELD(enable_protected_configs), who), at_start},

      {"databases", number(FIELD(databases), 1, Config::max_databases), at_start},
      {"hz", number(FIELD(hz), 0)},
      {"active-expire-effort", number(FIELD(active_expire_effort), 1, 10)},
      {"maxmemory", bytes(FIELD(maxmemory))},
      {"maxmemory-policy",
       choice(FIELD(maxmemory_policy),
              {"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "allkeys-lru",
               "allkeys-lfu", "allkeys-random", "noeviction"})},
      {"maxmemory-samples", number(FIELD(maxmemory_samples), 1)},
      {"lfu-log-factor", number(FIELD(frequency.log_factor), 0)},
      {"lfu-decay-time", number(FIELD(frequency.decay_minutes), 0)},
      {"hash-max-listpack-entries", number(FIELD(types.hash.entries), 0, INT64_MAX), any_time,
       "hash-max-ziplist-entries"},
      {"hash-max-listpack-value", bytes(FIELD(types.hash.bytes_each)), any_time,
       "hash-max-ziplist-value"},
      {"zset-max-listpack-entries", number(FIELD(types.sorted_set.entries), 0, INT64_MAX), any_time,
       "zset-max-ziplist-entries"},
      {"zset-max-listpack-value", bytes(FIELD(types.sorted_set.bytes_each)), any_time,
       "zset-max-ziplist-value"},
      {"set-max-intset-entries", number(FIELD(types.set_integers), 0, INT64_MAX)},
      {"stream-node-max-entries", number(FIELD(types.stream.entries), 0, INT64_MAX)},
      {"stream-node-max-bytes", bytes(FIELD(types.stream.bytes))},
      {"hll-sparse-max-bytes", bytes(FIELD(types.sparse_counter_bytes))},
      {"notify-keyspace-events", access_to(FIELD(keyspace_events), parse_events, show_events)},
      {"tracking-table-max-keys", number(FIELD(tracking_table_max_keys), 0, INT64_MAX)},
      {"busy-reply-threshold", number(FIELD(busy_reply_threshold), 0, INT64_MAX), any_time,
       "lua-time-limit"},

      {"save", {set_save_points, show_save_points, true}},
      {"dbfilename", file_name(FIELD(dbfilename)), if_permitted},
      {"rdbcompression", yes_or_no(FIELD(rdbcompression))},
      {"rdbchecksum", yes_or_no(FIELD(rdbchecksum)), at_start},
      {"stop-writes-on-bgsave-error", yes_or_no(FIELD(stop_writes_on_bgsave_error))},
      {"appendonly", yes_or_no(FIELD(appendonly))},
      {"appenddirname", file_name(FIELD(appenddirname)), at_start},
      {"appendfilename", file_name(FIELD(appendfilename)), at_start},
      {"appendfsync", choice(FIELD(appendfsync), {"always", "everysec", "no"})},
      {"aof-load-truncated", yes_or_no(FIELD(aof_load_truncated))},
      {"auto-aof-rewrite-percentage", number(FIELD(auto_aof_rewrite_percentage), 0)},
      {"auto-aof-rewrite-min-size", bytes(FIELD(auto_aof_rewrite_min_size))},
      {"shutdown-timeout", number(FIELD(shutdown_timeout), 0)},

      {"replicaof", {set_primary, show_primary, true}, at_start, "slaveof"},
      {"masteruser", text(FIELD(masteruser))},
      {"masterauth", text(FIELD(masterauth))},
      {"replica-read-only", yes_or_no(FIELD(replica_read_only)), any_time, "slave-read-only"},
      {"replica-serve-stale-data", yes_or_no(FIELD(replica_serve_stale_data)), any_time,
       "slave-serve-stale-data"},
      {"replica-ignore-maxmemory", yes_or_no(FIELD(replica_ignore_maxmemory)), any_time,
       "slave-ignore-maxmemory"},
      {"replica-announced", yes_or_no(FIELD(replica_announced))},
      {"replica-priority", number(FIELD(replica_priority), 0), any_time, "slave-priority"},
      {"replica-announce-ip", text(FIELD(replica_announce_ip)), any_time, "slave-announce-ip"},
      {"replica-announce-port", number(FIELD(replica_announce_port), 0, 65535), any_time,
       "slave-announce-port"},
      {"repl-backlog-size", bytes(FIELD(repl_backlog_size), 1)},
      {"repl-backlog-ttl", number(FIELD(repl_backlog_ttl), 0)},
      {"repl-ping-replica-period", number(FIELD(repl_ping_period), 1), any_time,
       "repl-ping-slave-period"},
      {"repl-timeout", number(FIELD(repl_timeout), 1)},
      {"min-replicas-to-write", number(FIELD(min_replicas_to_write), 0), any_time,
       "min-slaves-to-write"},
      {"min-replicas-max-lag", number(FIELD(min_replicas_max_lag), 0), any_time,
       "min-slaves-max-lag"},

      {"cluster-enabled", yes_or_no(FIELD(cluster.enabled)), at_start},
      {"cluster-config-file", text(FIELD(cluster.file)), at_start},
      {"cluster-port", number(FIELD(cluster.port), 0, 65535), at_start},
      {"cluster-node-timeout", number(FIELD(cluster.node_timeout), 0)},
      {"cluster-require-full-coverage", yes_or_no(FIELD(cluster.require_full_coverage))},
      {"cluster-allow-reads-when-down", yes_or_no(FIELD(cluster.allow_reads_when_down))},
      {"cluster-allow-pubsubshard-when-down",
       yes_or_no(FIELD(cluster.allow_shard_channels_when_down))},
      {"cluster-allow-replica-migration", yes_or_no(FIELD(cluster.allow_replica_migration))},
      {"cluster-migration-barrier", number(FIELD(cluster.migration_barrier), 0)},
      {"cluster-replica-no-failover", yes_or_no(FIELD(cluster.replica_no_failover)), any_time,
       "cluster-slave-no-failover"},
      {"cluster-replica-validity-factor", number(FIELD(cluster.replica_validity_factor), 0),
       any_time, "cluster-slave-validity-factor"},
      {"cluster-link-sendbuf-limit", bytes(FIELD(cluster.link_send_limit))},
      {"cluster-announce-ip", announced(FIELD(cluster.announce_ip), cluster::Address::max_ip_size)},
      {"cluster-announce-hostname",
       announced(FIELD(cluster.announce_hostname), cluster::max_hostname_size, true)},
      {"cluster-announce-port", number(FIELD(cluster.announce_port), 0, 65535)},
      {"cluster-announce-tls-port", number(FIELD(cluster.announce_tls_port), 0, 65535)},
      {"cluster-announce-bus-port", number(FIELD(cluster.announce_bus_port), 0, 65535)},
      {"cluster-preferred-endpoint-type",
       choice(FIELD(cluster.endpoint_type), {"ip", "hostname", "unknown-endpoint"})},

      {"slowlog-log-slower-than", number(FIELD(slowlog_log_slower_than), -1, INT64_MAX)},
      {"slowlog-max-len", number(FIELD(slowlog_max_len), 0, INT64_MAX)},
      {"latency-monitor-threshold", number(FIELD(latency_monitor_threshold), 0, INT64_MAX)},
      {"latency-tracking", yes_or_no(FIELD(latency_tracking))},
  };
}

}  // namespace

const std::vector<Directive>& all_directives() {
  static const std::vector<Directive> directives = [] {
    std::vector<Directive> all = own_directives();
    for (Directive& foreign : foreign_directives()) all.push_back(std::move(foreign));
    return all;
  }();
  return directives;
}

const Directive* find_directive(std::string_view name) {
  for (const Directive& directive : all_directives()) {
    if (wire::is_word(name, directive.name)) return &directive;
    if (!name.empty() && wire::is_word(name, directive.alias)) return &directive;
  }
  return nullptr;
}

}  // namespace seawall::backend
