#include "loadtest/bench/replay.h"

#include <fmt/core.h>

#include <boost/endian/conversion.hpp>
#include <stdexcept>

#include "loadtest/bench/sides.h"

namespace seawall::loadtest {
namespace {

std::vector<std::string> read_keys(const std::string& path) {
  const std::string bytes = read_file(path);
  if (bytes.empty() || bytes.size() % 4 != 0) {
    throw std::runtime_error(path + " is not a series of 32-bit keys; is it still compressed?");
  }
  std::vector<std::string> keys;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    const auto* word = reinterpret_cast<const unsigned char*>(&bytes[at]);
    keys.push_back(fmt::format("key:{}", boost::endian::load_big_u32(word)));
  }
  return keys;
}

size_t used_memory(Client& client) {
  constexpr std::string_view label = "used_memory:";
  const std::string info = client.run({"info", "memory"}).text;
  return std::stoull(info.substr(info.find(label) + label.size()));
}

void replay_on(const Side& side, const std::string& policy, const std::vector<std::string>& keys,
               const ReplayOptions& options) {
  const Server server = side.start({});
  Client client = server.connect();
  const std::string limit = std::to_string(used_memory(client) + options.room);
  client.run({"config", "set", "maxmemory", limit, "maxmemory-policy", policy});
  const std::string value(options.value_bytes, 'v');
  const auto before = static_cast<double>(server.process().resident_bytes());
  size_t misses = 0;
  // One round trip both asks and, on a miss, fills.
  for (const std::string& key : keys) misses += client.run({"set", key, value, "nx", "get"}) == nil;
  const double growth = static_cast<double>(server.process().resident_bytes()) - before;
  fmt::print("  {:<16}{:>10}{:>10.1f}%{:>10}{:>16.2f}\n", side.name, misses,
             100.0 * misses / keys.size(), client.run({"dbsize"}).integer, growth / options.room);
}

}  // namespace

void run_replay(const ReplayOptions& options, BenchOptions sides) {
  const std::vector<std::string> keys = read_keys(options.trace);
  sides.sides = {"node", "valkey", "redis"};
  const Sides found = find_sides(sides, usable_cores().front());
  for (const std::string& missing : found.missing) fmt::print("Not found: {}\n", missing);
  for (const std::string policy : {"allkeys-lru", "allkeys-lfu"}) {
    fmt::print("{:<18}{:>10}{:>11}{:>10}{:>16}\n", policy, "misses", "of all", "keys held",
               "growth / room");
    for (const Side& side : found.found) replay_on(side, policy, keys, options);
  }
}

}  // namespace seawall::loadtest
