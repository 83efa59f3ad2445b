#include "backend/sentinel/options.h"

#include <unistd.h>

#include "backend/config/config.h"
#include "wire/numbers.h"

namespace seawall::backend::sentinel {

template <class Owner>
Status Option<Owner>::set(Owner& owner, std::string_view text) const {
  if (const auto* number = std::get_if<0>(&field)) {
    const int64_t value = wire::parse_integer(text).value_or(-1);
    if (value < min || value > max) return fail("it takes a number from {} to {}", min, max);
    owner.** number = value;
  } else if (const auto* flag = std::get_if<1>(&field)) {
    const bool yes = wire::is_word(text, "yes");
    if (!yes && !wire::is_word(text, "no")) return Error("it takes yes or no");
    owner.** flag = yes;
  } else {
    owner.*std::get<2>(field) = text;
  }
  return {};
}

template <class Owner>
std::string Option<Owner>::get(const Owner& owner) const {
  if (const auto* number = std::get_if<0>(&field)) return std::to_string(owner.**number);
  if (const auto* flag = std::get_if<1>(&field)) return owner.**flag ? "yes" : "no";
  return owner.*std::get<2>(field);
}

template struct Option<Timings>;
template struct Option<Options>;
template struct Option<GroupOptions>;

std::span<const Option<Timings>> timing_options() {
  static constexpr Option<Timings> options[] = {
      {"info-period", &Timings::info_period},
      {"ping-period", &Timings::ping_period},
      {"ask-period", &Timings::ask_period},
      {"publish-period", &Timings::publish_period},
      {"default-down-after", &Timings::default_down_after},
      {"default-failover-timeout", &Timings::default_failover_timeout},
      {"tilt-trigger", &Timings::tilt_trigger},
      {"tilt-period", &Timings::tilt_period},
      {"slave-reconf-timeout", &Timings::replica_reconf_timeout},
      {"min-link-reconnect-period", &Timings::min_link_reconnect_period},
      {"election-timeout", &Timings::election_timeout},
      {"script-max-runtime", &Timings::script_max_runtime},
      {"script-retry-delay", &Timings::script_retry_delay}};
  return options;
}

std::span<const Option<Options>> sentinel_options() {
  static constexpr Option<Options> options[] = {
      {"resolve-hostnames", &Options::resolve_hostnames},
      {"announce-hostnames", &Options::announce_hostnames},
      {"announce-ip", &Options::announce_ip},
      {"announce-port", &Options::announce_port, 0, UINT16_MAX},
      {"sentinel-user", &Options::user},
      {"sentinel-pass", &Options::password},
      // Stays last: SENTINEL CONFIG has all but this one.
      {"deny-scripts-reconfig", &Options::deny_scripts_reconfig}};
  return options;
}

std::span<const Option<GroupOptions>> group_options() {
  static constexpr Option<GroupOptions> options[] = {
      {"quorum", &GroupOptions::quorum},
      {"down-after-milliseconds", &GroupOptions::down_after},
      {"failover-timeout", &GroupOptions::failover_timeout},
      {"parallel-syncs", &GroupOptions::parallel_syncs},
      {"master-reboot-down-after-period", &GroupOptions::reboot_down_after, 0},
      {"notification-script", &GroupOptions::notification_script},
      {"client-reconfig-script", &GroupOptions::reconfig_script},
      {"auth-user", &GroupOptions::user},
      {"auth-pass", &GroupOptions::password}};
  return options;
}

void rename_command(GroupOptions& options, std::string_view from, std::string_view to) {
  options.renamed.erase(wire::upper(from));
  if (wire::upper(from) != wire::upper(to)) options.renamed.emplace(wire::upper(from), to);
}

Status check(const Options& options) {
  if (options.announce_ip.empty() || is_host_name(options.announce_ip)) return {};
  return Error("it takes an IP address or a host name");
}

Status check_scripts(const GroupOptions& old, const GroupOptions& options) {
  const auto is_unfit = [&](std::string GroupOptions::*script) {
    const std::string& path = options.*script;
    return path != old.*script && !path.empty() && ::access(path.c_str(), X_OK) != 0;
  };
  const char* const unfit = is_unfit(&GroupOptions::notification_script) ? "Notification"
                            : is_unfit(&GroupOptions::reconfig_script)   ? "Client reconfiguration"
                                                                         : nullptr;
  return unfit ? fail("{} script seems non existing or non executable", unfit) : Status();
}

}  // namespace seawall::backend::sentinel
