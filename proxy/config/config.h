#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proxy/config/duration.h"
#include "proxy/config/id_check.h"
#include "proxy/config/key_pattern.h"
#include "proxy/config/profile.h"
#include "proxy/origin/feed.h"
#include "proxy/origin/origin.h"
#include "wire/log.h"
#include "wire/result.h"

/// The configuration file, read and checked. docs/configuration.md says what each field means.
namespace seawall::proxy {

struct Address {
  /// Without a port, "unix:PATH".
  std::string host;
  uint16_t port = 0;

  bool is_unix() const { return port == 0; }
  std::string path() const;
  /// Only this machine can reach it.
  bool is_local() const;
  std::string text() const;
  friend auto operator<=>(const Address&, const Address&) = default;  // NOLINT(*-use-nullptr)
};

struct AddressForms {
  /// Allows "unix:PATH", where a relative path starts at this folder.
  std::optional<std::filesystem::path> sockets_in;
  /// Allows "cache.internal:6379".
  bool names = false;
};

/// Reads "127.0.0.1:7379", "[::1]:7379", "localhost:7379", or one of the further `forms`.
Result<Address> parse_address(std::string_view text, const AddressForms& forms = {});

/// The reply for an id that does not exist.
struct AbsentReply {
  enum class Kind { nil, error, marker };
  Kind kind = Kind::nil;
  std::string marker;

  bool operator==(const AbsentReply&) const = default;
};

struct LoadConfig {
  Millis ttl{};
  Millis absent_ttl{};
  Millis stale_if_error{};
  RowShape shape = RowShape::string;

  bool operator==(const LoadConfig&) const = default;
};

struct FilterConfig {
  enum class Kind { bloom, cuckoo };
  Kind kind = Kind::bloom;
  double error_rate = 0.001;
  Millis max_lag{};
  Millis rebuild = std::chrono::hours(1);
  /// Empty if the ids come from the origin.
  std::filesystem::path file;

  bool operator==(const FilterConfig&) const = default;
};

/// Exactly one of the four sources is set.
struct WarmConfig {
  std::string ids_query;
  std::filesystem::path ids_file;
  std::filesystem::path file;
  /// Where the rule's hot keys are saved.
  std::filesystem::path hot_file;
  size_t rate = 10'000;
  /// Zero if there is no schedule.
  Millis every{};
  bool pin = false;

  bool operator==(const WarmConfig&) const = default;
};

enum class Overload { miss, error };
enum class Mode { on, shadow, off };

struct RuleConfig {
  KeyPattern match;
  int db = 0;
  Mode mode = Mode::on;
  Profile profile;
  double jitter = 0.1;
  bool refresh_early = true;
  Millis max_wait{2000};
  size_t max_misses = 0;
  Overload on_overload = Overload::miss;
  Millis lease_ttl{10'000};
  bool near_cache = false;
  /// Empty if the backend's setting holds.
  std::optional<bool> read_from_replicas;
  /// Zero if deletes are not repeated.
  Millis delete_again{};
  bool shared = false;
  IdCheck id;
  AbsentReply absent;
  std::string origin;
  std::string rows;
  std::optional<LoadConfig> load;
  std::optional<FilterConfig> filter;
  std::optional<WarmConfig> warm;
  std::optional<FeedOptions> feed;
  /// The file and line of the rule, for messages.
  std::string place;

  bool is_on() const { return mode == Mode::on; }
  bool operator==(const RuleConfig&) const = default;
};

/// One entry of `[backend.options]`.
struct Directive {
  std::string name;
  std::string value;
  std::string place;

  bool operator==(const Directive& other) const {
    return name == other.name && value == other.value;
  }
};

struct BackendTls {
  /// Empty for the system's authorities.
  std::filesystem::path ca;
  /// Both are empty unless the gateway shows a certificate of its own.
  std::filesystem::path cert;
  std::filesystem::path key;
  /// Empty for each node's own host.
  std::string server_name;
  bool verify = true;

  bool operator==(const BackendTls&) const = default;
};

struct BackendConfig {
  enum class Kind { embedded, standalone, sentinel, cluster };
  Kind kind = Kind::embedded;
  std::vector<Address> nodes;
  std::string master;
  std::string username;
  std::string password;
  std::string sentinel_username;
  std::string sentinel_password;
  bool read_from_replicas = false;
  Millis timeout{1000};
  std::optional<BackendTls> tls;

  bool is_remote() const { return kind != Kind::embedded; }
  bool operator==(const BackendConfig&) const = default;
};

struct ListenerTls {
  std::filesystem::path cert;
  std::filesystem::path key;
  /// Empty unless clients must show a certificate.
  std::filesystem::path client_ca;
};

/// In requests a second; 0 is no limit.
struct RateLimits {
  int64_t usual = 0;
  std::map<std::string, int64_t> by_user;

  bool operator==(const RateLimits&) const = default;
};

struct LogConfig {
  bool json = false;
  /// Empty leaves it to the embedded backend's `loglevel`.
  std::optional<log::Level> level;
};

struct Config {
  std::vector<Address> listen{{"127.0.0.1", 7379}};
  unsigned socket_mode = 0660;
  std::optional<ListenerTls> tls;
  size_t threads = 0;
  std::string password;
  std::filesystem::path aclfile;
  RateLimits rate_limits;
  Millis drain_timeout{5000};
  LogConfig log;
  std::optional<Address> admin = Address{"127.0.0.1", 7380};
  /// Whether the file names the admin address, so that the gateway must not start without it.
  bool admin_required = false;
  BackendConfig backend;
  std::vector<Directive> backend_options;
  std::vector<OriginOptions> origins;
  std::vector<RuleConfig> rules;
  /// Where relative paths start.
  std::filesystem::path folder;
  /// Absolute; empty if there is none.
  std::filesystem::path file;

  bool has_login() const { return !password.empty() || !aclfile.empty(); }
  bool listens_on(const Address& address) const {
    return std::find(listen.begin(), listen.end(), address) != listen.end();
  }
};

/// An error lists every mistake found, one a line, each as "FILE:LINE: cause".
Result<Config> load_config(const std::filesystem::path& file);
/// As `load_config`, for the `text` of `file`.
Result<Config> parse_config(std::string_view text, const std::filesystem::path& file);

}  // namespace seawall::proxy
