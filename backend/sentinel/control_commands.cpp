#include "backend/sentinel/commands.h"
#include "wire/glob.h"
#include "wire/reply_map.h"

namespace seawall::backend::sentinel {
namespace {

Status save(Station& station) {
  if (station.sentinel.save().ok()) return {};
  return Error("ERR Failed to save config file. Check server logs.");
}

Status save_and_confirm(Station& station, Reply& out) {
  TRY(save(station));
  out.ok();
  return {};
}

Status flush_config(Station& station, Arguments /*args*/, Reply& out) {
  return save_and_confirm(station, out);
}

Status is_primary_down(Station& station, Arguments args, Reply& out) {
  const std::string_view host = args.next();
  const int64_t port = TRY(args.integer());
  const std::optional<int64_t> epoch = parse_epoch(args.next());
  if (!epoch) return wire::not_an_integer();
  const auto [is_down, vote] = station.sentinel.opinion(host, port, *epoch, args.next());
  out.array(3);
  out.integer(is_down);
  out.bulk(vote.leader.empty() ? "*" : vote.leader);
  out.integer(vote.epoch);
  return {};
}

Status publish(Station& station, Arguments args, Reply& out) {
  if (args[1] != hello_channel) {
    return Error("ERR Only HELLO messages are accepted by Sentinel instances.");
  }
  station.sentinel.hear(args[2]);
  out.integer(1);
  return {};
}

Status monitor(Station& station, Arguments args, Reply& out) {
  const int64_t quorum = TRY(wire::to_integer(args[5], INT64_MIN, INT64_MAX, "ERR Invalid quorum"));
  TRY(wire::to_integer(args[4], INT64_MIN, INT64_MAX, "ERR Invalid port"));
  const auto port = parse_port(args[4]);
  if (!port) return Error("ERR Invalid port number.");
  const auto address = station.sentinel.locate(args[3], *port, true);
  if (!address) return Error("ERR Invalid IP address or hostname specified");
  const Result<Group*> group = station.sentinel.monitor(args[2], *address, quorum);
  if (!group.ok()) return fail("ERR {}", group.message());
  (*group)->warn("+monitor", (*group)->primary(), fmt::format(" quorum {}", quorum));
  return save_and_confirm(station, out);
}

Status remove(Station& station, Arguments args, Reply& out) {
  const Group& group = *TRY(named_group(station, args));
  group.warn("-monitor", group.primary());
  station.sentinel.groups().erase(std::string(group.name));
  return save_and_confirm(station, out);
}

Status reset(Station& station, Arguments args, Reply& out) {
  int64_t count = 0;
  for (auto& [name, group] : station.sentinel.groups()) {
    if (!wire::glob_matches(args[2], name)) continue;
    group.reset();
    ++count;
  }
  TRY(save(station));
  out.integer(count);
  return {};
}

Status fail_over(Station& station, Arguments args, Reply& out) {
  TRY(TRY(named_group(station, args))->force_failover());
  out.ok();
  return {};
}

/// Takes one option and its value. Returns them as the +set event shows them.
Result<std::string> read_option(const Station& station, Arguments& args, GroupOptions& options) {
  if (args.take("rename-command", 2)) {
    const wire::Args names = args.next(2);
    if (names[0].empty() || names[1].empty()) {
      return Error("ERR Invalid argument '' for SENTINEL SET 'rename-command'");
    }
    rename_command(options, names[0], names[1]);
    // The new name serves as a password.
    return fmt::format(" rename-command {} ******", names[0]);
  }
  const std::string_view name = args.next();
  const auto* option = find_option(group_options(), name);
  if (!option || !args.more()) {
    return fail("ERR Unknown option or number of arguments for SENTINEL SET '{}'", name);
  }
  if (option->name.ends_with("-script") && station.sentinel.options.deny_scripts_reconfig) {
    return Error(
        "ERR Reconfiguration of scripts path is denied for security reasons. Check the "
        "deny-scripts-reconfig configuration directive in your Sentinel configuration");
  }
  const std::string_view value = args.next();
  if (!option->set(options, value).ok()) {
    return fail("ERR Invalid argument '{}' for SENTINEL SET '{}'", value, name);
  }
  return fmt::format(" {} {}", name, option->name == "auth-pass" ? "******" : value);
}

/// All or nothing.
Status set(Station& station, Arguments args, Reply& out) {
  Group& group = *TRY(named_group(station, args));
  GroupOptions options = group.options;
  std::vector<std::string> changes;
  while (args.more()) changes.push_back(TRY(read_option(station, args, options)));
  if (const Status fit = check_scripts(group.options, options); !fit.ok()) {
    return fail("ERR {}", fit.message());
  }
  if (options.user != group.options.user || options.password != group.options.password) {
    for (const auto& node : group.nodes()) node->hang_up();
  }
  group.options = std::move(options);
  group.stir();
  for (const std::string& change : changes) group.warn("+set", group.primary(), change);
  return save_and_confirm(station, out);
}

/// All but `deny-scripts-reconfig`, which keeps a client from choosing a program to run.
auto run_time_options() { return sentinel_options().first(sentinel_options().size() - 1); }

Status set_config(Station& station, std::string_view name, std::string_view value, Reply& out) {
  Sentinel& sentinel = station.sentinel;
  const auto* option = find_option(run_time_options(), name);
  if (!option) return fail("ERR Invalid argument '{}' to SENTINEL CONFIG SET", name);
  Options options = sentinel.options;
  if (!option->set(options, value).ok() || !check(options).ok()) {
    return fail("ERR Invalid value '{}' to SENTINEL CONFIG SET '{}'", value, name);
  }
  sentinel.options = std::move(options);
  if (option->name == "sentinel-user" || option->name == "sentinel-pass") {
    for (const auto& [group_name, group] : sentinel.groups()) {
      for (const auto& fellow : group.fellows()) fellow->hang_up();
    }
  }
  return save_and_confirm(station, out);
}

Status config(Station& station, Arguments args, Reply& out) {
  if (args.size() == 5 && args.take("set")) return set_config(station, args[3], args[4], out);
  if (args.size() != 4 || !args.take("get")) {
    return Error("ERR Only SENTINEL CONFIG GET <option> / SET <option> <value> are supported.");
  }
  const std::string pattern = wire::lower(args.next());
  wire::ReplyMap matches(out);
  for (const auto& option : run_time_options()) {
    if (!wire::glob_matches(pattern, option.name)) continue;
    matches.add(option.name).bulk(option.get(station.sentinel.options));
  }
  return {};
}

Status debug(Station& station, Arguments args, Reply& out) {
  Timings timings = station.sentinel.timings;
  if (!args.more()) {
    out.map(timing_options().size());
    for (const auto& option : timing_options()) {
      out.bulk(wire::upper(option.name));
      out.bulk(option.get(timings));
    }
    return {};
  }
  while (args.more()) {
    const std::string_view name = args.next();
    const auto* option = find_option(timing_options(), name);
    if (!option || !args.more()) {
      return fail("ERR Unknown option or number of arguments for SENTINEL DEBUG '{}'", name);
    }
    if (const std::string_view value = args.next(); !option->set(timings, value).ok()) {
      return fail("ERR Invalid argument '{}' for SENTINEL DEBUG '{}'", value, name);
    }
  }
  station.sentinel.timings = timings;
  for (auto& [name, group] : station.sentinel.groups()) group.stir();
  out.ok();
  return {};
}

Status simulate_failure(Station& station, Arguments args, Reply& out) {
  constexpr std::array<std::string_view, 2> kinds{"crash-after-election", "crash-after-promotion"};
  station.crash_after_election = station.crash_after_promotion = false;
  while (args.take_switch(
      {{kinds[0], &station.crash_after_election}, {kinds[1], &station.crash_after_promotion}})) {
  }
  if (args.more() && !wire::is_word(args.peek(), "help")) {
    return Error("ERR Unknown failure simulation specified");
  }
  args.more() ? out.bulks(kinds) : out.ok();
  return {};
}

}  // namespace

std::span<const Binding> control_commands() {
  static constexpr Binding bindings[] = {{"sentinel|is-master-down-by-addr", is_primary_down},
                                         {"publish", publish},
                                         {"sentinel|monitor", monitor},
                                         {"sentinel|remove", remove},
                                         {"sentinel|reset", reset},
                                         {"sentinel|failover", fail_over},
                                         {"sentinel|set", set},
                                         {"sentinel|config", config},
                                         {"sentinel|flushconfig", flush_config},
                                         {"sentinel|debug", debug},
                                         {"sentinel|simulate-failure", simulate_failure}};
  return bindings;
}

}  // namespace seawall::backend::sentinel
