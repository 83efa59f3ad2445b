#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "backend/store/usage.h"
#include "backend/types/limits.h"
#include "wire/net/tls.h"

namespace seawall::backend {

/// In the order of the names that maxmemory-policy takes.
enum class Policy : uint8_t {
  volatile_lru,
  volatile_lfu,
  volatile_random,
  volatile_ttl,
  allkeys_lru,
  allkeys_lfu,
  allkeys_random,
  noeviction,
};

/// Who may use something dangerous.
enum class Enabled : uint8_t { no, yes, local };

enum class LogLevel : uint8_t { debug, verbose, notice, warning };

enum class Fsync : uint8_t { always, everysec, no };

/// Whether it can stand in a line of INFO or of a configuration file as the address of a server.
inline bool is_host_name(std::string_view text) {
  return !text.empty() && text.size() < 256 &&
         std::all_of(text.begin(), text.end(),
                     [](char letter) { return letter > ' ' && letter <= '~' && letter != ','; });
}

/// What clients are told to connect to, in the order of cluster-preferred-endpoint-type's names.
enum class EndpointType : uint8_t { ip, hostname, unknown };

/// The cluster-* directives.
struct ClusterConfig {
  bool enabled = false;
  std::string file = "nodes.conf";
  /// The bus's; 0 is 10,000 above the clients' port.
  int64_t port = 0;
  int64_t node_timeout = 15'000;
  bool require_full_coverage = true;
  bool allow_reads_when_down = false;
  bool allow_shard_channels_when_down = true;
  bool allow_replica_migration = true;
  int64_t migration_barrier = 1;
  bool replica_no_failover = false;
  int64_t replica_validity_factor = 10;
  size_t link_send_limit = 0;
  std::string announce_ip;
  std::string announce_hostname;
  int64_t announce_port = 0;
  int64_t announce_tls_port = 0;
  int64_t announce_bus_port = 0;
  EndpointType endpoint_type = EndpointType::ip;
};

/// What redis.conf sets. The defaults are Redis's; directive.cpp has the names.
struct Config {
  struct OutputLimit {
    size_t hard = 0;
    size_t soft = 0;
    int64_t soft_seconds = 0;
  };

  struct SavePoint {
    int64_t seconds = 0;
    int64_t changes = 0;
  };
  static constexpr int64_t max_databases = 4096;

  // The process. The gateway has its own settings for these.
  bool is_node = false;
  std::vector<std::string> bind{"*", "-::*"};
  int64_t port = 6379;
  std::string unixsocket;
  unsigned unixsocketperm = 0;
  bool daemonize = false;
  std::string pidfile;
  std::string logfile;
  LogLevel loglevel = LogLevel::notice;
  std::string log_format = "text";
  std::string dir;
  int64_t threads = 0;

  // TLS.
  int64_t tls_port = 0;
  wire::TlsOptions tls;
  /// What it shows to other servers, if not its own certificate.
  std::string tls_client_cert;
  std::string tls_client_key;
  std::string tls_client_key_password;
  bool tls_replication = false;
  bool tls_cluster = false;

  // Clients.
  bool protected_mode = true;
  bool disable_thp = false;
  std::string requirepass;
  std::string aclfile;
  /// The words of each `user` line.
  std::vector<std::vector<std::string>> users;
  bool acl_pubsub_all = false;
  int64_t acllog_max_len = 128;
  int64_t maxclients = 10'000;
  int64_t timeout = 0;
  int64_t tcp_keepalive = 300;
  int64_t tcp_backlog = 511;
  size_t proto_max_bulk_len = size_t{512} << 20;
  size_t client_query_buffer_limit = size_t{1} << 30;
  /// Bytes; if negative, a percentage of maxmemory.
  int64_t maxmemory_clients = 0;
  OutputLimit normal_output;
  OutputLimit replica_output{size_t{256} << 20, size_t{64} << 20, 60};
  OutputLimit pubsub_output{size_t{32} << 20, size_t{8} << 20, 60};
  Enabled enable_debug_command = Enabled::no;
  Enabled enable_protected_configs = Enabled::no;

  // The store.
  int64_t databases = 16;
  int64_t hz = 10;
  int64_t active_expire_effort = 1;
  size_t maxmemory = 0;
  Policy maxmemory_policy = Policy::noeviction;
  int64_t maxmemory_samples = 5;
  Frequency frequency;
  TypeLimits types;
  uint16_t keyspace_events = 0;
  int64_t tracking_table_max_keys = 1'000'000;
  int64_t busy_reply_threshold = 5000;

  // Files.
  std::vector<SavePoint> save{{3600, 1}, {300, 100}, {60, 10'000}};
  /// A line has replaced the default save points, so later lines add to them.
  bool save_was_given = false;
  std::string dbfilename = "dump.rdb";
  bool rdbcompression = true;
  bool rdbchecksum = true;
  bool stop_writes_on_bgsave_error = true;
  bool appendonly = false;
  std::string appenddirname = "appendonlydir";
  std::string appendfilename = "appendonly.aof";
  Fsync appendfsync = Fsync::everysec;
  bool aof_load_truncated = true;
  int64_t auto_aof_rewrite_percentage = 100;
  size_t auto_aof_rewrite_min_size = size_t{64} << 20;
  int64_t shutdown_timeout = 10;

  // Replication.
  std::string primary_host;
  int64_t primary_port = 0;
  std::string masteruser;
  std::string masterauth;
  bool replica_read_only = true;
  bool replica_serve_stale_data = true;
  bool replica_ignore_maxmemory = true;
  bool replica_announced = true;
  int64_t replica_priority = 100;
  std::string replica_announce_ip;
  int64_t replica_announce_port = 0;
  size_t repl_backlog_size = size_t{1} << 20;
  int64_t repl_backlog_ttl = 3600;
  int64_t repl_ping_period = 10;
  int64_t repl_timeout = 60;
  int64_t min_replicas_to_write = 0;
  int64_t min_replicas_max_lag = 10;

  ClusterConfig cluster;

  // Watching it.
  int64_t slowlog_log_slower_than = 10'000;
  int64_t slowlog_max_len = 128;
  int64_t latency_monitor_threshold = 0;
  bool latency_tracking = true;

  /// The file that it came from, for CONFIG REWRITE; empty if none.
  std::string file;
  /// The values of directives that are accepted but have no meaning here.
  std::map<std::string, std::string, std::less<>> inert;

  bool is_replica() const { return !primary_host.empty(); }
  int64_t ticks_a_second() const { return std::clamp<int64_t>(hz, 1, 500); }
  bool counts_frequency() const {
    return maxmemory_policy == Policy::allkeys_lfu || maxmemory_policy == Policy::volatile_lfu;
  }
};

}  // namespace seawall::backend
