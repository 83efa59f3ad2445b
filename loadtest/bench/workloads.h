#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace seawall::loadtest {

/// Commands are written as one would type them, with these words filled in for each request:
///
///     {key}     a random one of the workload's keys    {same}   the last key again
///     {number}  a random number of eight digits        {value}  `value_bytes` bytes
///     {script}  the SHA-1 of `script`
///
/// No reply may be an error or nil, so that no side can win by doing less.
struct Workload {
  struct Step {
    std::string_view command;
    int times = 1;
  };

  std::string_view name;
  /// Run once for each key, beforehand.
  std::vector<Step> prepare;
  /// What every connection repeats.
  std::vector<Step> cycle;
  /// Bigger values get this many times fewer keys.
  size_t key_divisor = 1;
  size_t value_bytes = 64;
  /// What every connection sends first.
  std::string_view greeting;
  /// What a few more connections send, which then only listen.
  std::string_view subscription;
  std::string_view script;
  /// Whether a key's share of the requests falls with its rank, as by Zipf's law.
  bool skewed = false;
  /// The server has room for about half of the keys, and so nil is a fair reply.
  bool evicts = false;
  bool with_tls = false;
  /// How many rules a gateway has, which share the keys.
  size_t rules = 1;
  /// Caps the connections and the pipeline, whose product may not fit in memory.
  size_t most_requests_at_once = SIZE_MAX;
};

/// The headline workload, then one for each family of commands.
std::span<const Workload> workloads();

inline bool is_headline(const Workload& workload) { return &workload == workloads().data(); }

}  // namespace seawall::loadtest
