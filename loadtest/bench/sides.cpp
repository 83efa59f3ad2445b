#include "loadtest/bench/sides.h"

#include <fmt/core.h>

#include <algorithm>

#include "loadtest/bench/requests.h"
#include "loadtest/harness/authority.h"
#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

using Role = Side::Role;

/// Rules with a prefix of their own, which a rule on every key follows.
std::string rules_for(const Setup& setup, std::string_view settings) {
  size_t digits = key_bytes - key_prefix.size();
  for (size_t prefixes = setup.keys; prefixes > setup.rules; prefixes /= 10) --digits;
  std::string rules;
  for (size_t rule = 1; rule <= setup.rules; ++rule) {
    const std::string start = rule < setup.rules ? fmt::format("{:0{}}", rule, digits) : "";
    rules += fmt::format("[[rule]]\nmatch = '{}{}*'\n{}", key_prefix, start, settings);
  }
  return rules;
}

/// As users run it: default settings, the admin port on, and a rule on every key.
Server start_guarding(Launch launch, const Setup& setup, std::string_view rule_settings) {
  std::string toml = setup.backend ? setup.backend->toml() : "[backend.options]\nsave = ''\n";
  std::optional<Authority> authority;
  if (setup.with_tls) {
    const Authority::Identity own = authority.emplace().issue();
    toml += fmt::format("[gateway]\ntls = {{ cert = '{}', key = '{}' }}\n", own.cert, own.key);
  }
  toml += fmt::format("[admin]\nlisten = '127.0.0.1:{}'\n", free_port());
  Server server = start_gateway(std::move(launch), toml + rules_for(setup, rule_settings));
  server.with_tls = setup.with_tls;
  server.connect().run({"PING"});
  return server;
}

Server start_plain_gateway(Launch launch, const Setup& setup) {
  return start_guarding(std::move(launch), setup, "");
}

Server start_near_gateway(Launch launch, const Setup& setup) {
  return start_guarding(std::move(launch), setup, "near_cache = true\n");
}

Server start_store(Launch launch, const Setup& setup) {
  Server server = start_redis_like(std::move(launch));
  if (!setup.with_tls) return server;
  Authority authority;
  const Authority::Identity own = authority.issue();
  for (const Reply& reply : server.connect().pipeline(
           {{"CONFIG", "SET", "port", "0"},
            {"CONFIG", "SET", "tls-cert-file", own.cert, "tls-key-file", own.key,
             "tls-auth-clients", "no", "tls-port", std::to_string(server.port())}})) {
    if (reply.is_error()) throw failure("{}", reply.text);
  }
  server.with_tls = true;
  return server;
}

Server start_predixy(Launch launch, const Setup& setup) {
  RemoteBackend& backend = *setup.backend;
  const uint16_t port = free_port();
  const std::string pool = fmt::format(
      fmt::runtime(backend.nodes().size() > 1
                       ? "ClusterServerPool {{\nServers {{\n+ 127.0.0.1:{}\n}}\n}}"
                       : "StandaloneServerPool {{\nRefreshMethod fixed\nGroup only {{\n+ "
                         "127.0.0.1:{}\n}}\n}}"),
      backend.node(0).port());
  auto folder = std::make_unique<TempFolder>();
  launch.command.push_back(folder->write(
      "predixy.conf", fmt::format("Bind 127.0.0.1:{}\nWorkerThreads 1\n{}\n", port, pool)));
  Server server(std::move(launch), port, std::move(folder));
  // It listens before it has found its servers.
  static_cast<void>(wait_until([&] { return !server.connect().run({"GET", "a"}).is_error(); }));
  return server;
}

Server start_twemproxy(Launch launch, const Setup& setup) {
  RemoteBackend& backend = *setup.backend;
  const uint16_t port = free_port();
  auto folder = std::make_unique<TempFolder>();
  const std::string file = folder->write(
      "twemproxy.yml", fmt::format("only:\n  listen: 127.0.0.1:{}\n  redis: true\n  servers:\n"
                                   "   - 127.0.0.1:{}:1\n",
                                   port, backend.node(0).port()));
  launch.command.insert(launch.command.end(),
                        {"-c", file, "-a", "127.0.0.1", "-s", std::to_string(free_port())});
  return {std::move(launch), port, std::move(folder)};
}

Server start_floor(Launch launch, const Setup& /*setup*/) {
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
  const int load_core = usable_cores().back();
  const auto takes_part = [&](const std::string& name, Role role, const std::string& program) {
    if (std::count(options.sides.begin(), options.sides.end(), name) == 0) return false;
    if (find_program(program)) return true;
    const std::string hint = role == Role::peer ? "; give it with --" + name : "";
    sides.missing.push_back(fmt::format("{} ({}{})", name, program, hint));
    return false;
  };
  const auto add_proxy = [&](const std::string& name, Role role, const std::string& program,
                             Server (*start)(Launch, const Setup&)) {
    if (!takes_part(name, role, program)) return;
    const auto shape =
        options.cluster ? RemoteBackend::Shape::cluster : RemoteBackend::Shape::standalone;
    const Launch redis{.command = {options.redis.front()}, .core = load_core};
    sides.found.push_back(
        {name, role,
         [=](const Setup& setup) { return start({.command = {program}, .core = core}, setup); },
         [=] { return std::make_unique<RemoteBackend>(shape, 0, redis); }, role == Role::ours});
  };
  const auto add = [&](const std::string& name, Role role, const std::string& program,
                       Server (*start)(Launch, const Setup&)) {
    if (!takes_part(name, role, program)) return;
    sides.found.push_back(
        {role == Role::peer ? name + " " + version_of(program) : name, role,
         [=](const Setup& setup) { return start({.command = {program}, .core = core}, setup); }});
    sides.found.back().program = program;
  };

  add("gateway", Role::ours, sibling_program("seawall"), start_plain_gateway);
  add("node", Role::ours, sibling_program("seawall-node"), start_store);
  add_proxy("remote", Role::ours, sibling_program("seawall"), start_plain_gateway);
  add_proxy("near-cache", Role::ours, sibling_program("seawall"), start_near_gateway);
  add_proxy("predixy", Role::peer, options.predixy, start_predixy);
  if (!options.cluster) add_proxy("twemproxy", Role::peer, options.twemproxy, start_twemproxy);
  for (const auto& program : options.valkey) add("valkey", Role::peer, program, start_store);
  for (const auto& program : options.redis) add("redis", Role::peer, program, start_store);
  add("floor", Role::floor, sibling_program("seawall-load"), start_floor);
  return sides;
}

Sides find_stores(BenchOptions options, int core) {
  std::erase_if(options.sides,
                [](auto& side) { return side != "node" && side != "valkey" && side != "redis"; });
  return find_sides(options, core);
}

}  // namespace seawall::loadtest
