#pragma once

#include <string>
#include <vector>

namespace seawall::loadtest {

struct BenchOptions {
  std::vector<std::string> sides = {"gateway", "node", "valkey", "redis", "floor"};
  /// Names from `workloads()`, or "all".
  std::vector<std::string> workloads = {"get-set"};
  std::vector<size_t> pipelines = {1, 16, 64};
  size_t keys = 1'000'000;
  size_t connections = 50;
  double seconds = 1;
  size_t rounds = 3;
  std::vector<std::string> valkey = {"valkey-server"};
  std::vector<std::string> redis = {"redis-server"};
  std::string predixy = "predixy";
  std::string twemproxy = "nutcracker";
  /// Whether the proxies stand before a cluster instead of one server.
  bool cluster = false;
};

}  // namespace seawall::loadtest
