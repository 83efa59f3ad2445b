#include "loadtest/bench/sides.h"

#include <fmt/core.h>

#include <algorithm>

#include "loadtest/bench/requests.h"

namespace seawall::loadtest {
namespace {

using Role = Side::Role;

/// As users run it: default settings, the admin port on, and a rule on every key.
Server start_guarding_gateway(Launch launch) {
  return start_gateway(
      std::move(launch),
      fmt::format("[admin]\nlisten = \"127.0.0.1:{}\"\n[[rule]]\nmatch = \"{}*\"\n", free_port(),
                  key_prefix));
}

Server start_floor(Launch launch) {
  const uint16_t port = free_port();
  launch.command.insert(launch.command.end(), {"floor", std::to_string(port)});
  return {std::move(launch), port, std::make_unique<TempFolder>()};
}

std::string version_of(const std::string& program) {
  const std::string banner = run_to_end({.command = {program, "--version"}}).output;
  const size_t label = banner.find("v=");
  if (label == std::string::npos) return "?";
  return banner.substr(label + 2, banner.find(' ', label) - label - 2);
}

}  // namespace

Sides find_sides(const BenchOptions& options, int core) {
  Sides sides;
  const auto add = [&](const std::string& name, Role role, const std::string& program,
                       Server (*start)(Launch)) {
    if (std::count(options.sides.begin(), options.sides.end(), name) == 0) return;
    if (!find_program(program)) {
      const std::string hint = role == Role::peer ? "; give it with --" + name : "";
      sides.missing.push_back(fmt::format("{} ({}{})", name, program, hint));
      return;
    }
    sides.found.push_back({role == Role::peer ? name + " " + version_of(program) : name, role,
                           [=] { return start({.command = {program}, .core = core}); }});
  };

  add("gateway", Role::ours, sibling_program("seawall"), start_guarding_gateway);
  add("node", Role::ours, sibling_program("seawall-node"), start_redis_like);
  for (const auto& program : options.valkey) add("valkey", Role::peer, program, start_redis_like);
  for (const auto& program : options.redis) add("redis", Role::peer, program, start_redis_like);
  add("floor", Role::floor, sibling_program("seawall-load"), start_floor);
  return sides;
}

}  // namespace seawall::loadtest
