#pragma once

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

struct FailoverOptions {
  std::vector<std::string> shapes = {"sentinel", "cluster"};
  bool freeze = false;
};

/// Times failovers behind the gateway, on seawall-node and on its peers.
void run_failover_bench(const BenchOptions& options, const FailoverOptions& failover);

}  // namespace seawall::loadtest
