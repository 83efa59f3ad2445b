#pragma once

#include <map>
#include <span>
#include <variant>

#include "backend/sentinel/world.h"
#include "wire/text.h"

/// What an operator sets, and the names that the file and the commands have for it.
namespace seawall::backend::sentinel {

/// SENTINEL DEBUG changes these until the next start.
struct Timings {
  Millis info_period = 10'000;
  Millis ping_period = 1000;
  Millis ask_period = 1000;
  Millis publish_period = 2000;
  Millis default_down_after = 30'000;
  Millis default_failover_timeout = 180'000;
  Millis tilt_trigger = 2000;
  Millis tilt_period = 30'000;
  Millis replica_reconf_timeout = 10'000;
  Millis min_link_reconnect_period = 15'000;
  Millis election_timeout = 10'000;
  Millis script_max_runtime = 60'000;
  Millis script_retry_delay = 30'000;
};

struct Options {
  bool resolve_hostnames = false;
  bool announce_hostnames = false;
  std::string announce_ip;
  int64_t announce_port = 0;
  /// The login to other sentinels.
  std::string user;
  std::string password;
  bool deny_scripts_reconfig = true;
};

struct GroupOptions {
  int64_t quorum = 1;
  Millis down_after = Timings().default_down_after;
  Millis failover_timeout = Timings().default_failover_timeout;
  int64_t parallel_syncs = 1;
  /// How long a primary may take to load its data after a restart; 0 is no limit.
  Millis reboot_down_after = 0;
  std::string notification_script;
  std::string reconfig_script;
  /// The login to the nodes.
  std::string user;
  std::string password;
  /// By a command's name in capitals: what the nodes call it.
  std::map<std::string, std::string, std::less<>> renamed;
};

template <class Owner>
struct Option {
  std::string_view name;
  std::variant<int64_t Owner::*, bool Owner::*, std::string Owner::*> field;
  int64_t min = 1;
  int64_t max = int64_t{1} << 40;

  Status set(Owner& owner, std::string_view text) const;
  std::string get(const Owner& owner) const;
};

std::span<const Option<Timings>> timing_options();
std::span<const Option<Options>> sentinel_options();
std::span<const Option<GroupOptions>> group_options();

/// In any letter case; null if there is none.
template <class Owner>
const Option<Owner>* find_option(std::span<const Option<Owner>> options, std::string_view name) {
  for (const Option<Owner>& option : options) {
    if (wire::is_word(name, option.name)) return &option;
  }
  return nullptr;
}

/// Giving a command its own name undoes this.
void rename_command(GroupOptions& options, std::string_view from, std::string_view to);
/// The checks that an `Option` does not make.
Status check(const Options& options);
/// An empty path turns a script off.
Status check_scripts(const GroupOptions& old, const GroupOptions& options);

}  // namespace seawall::backend::sentinel
