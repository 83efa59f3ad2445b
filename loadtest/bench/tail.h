#pragma once

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

/// Reads at a fixed rate while the table grows, keys expire, a snapshot runs and a filter is
/// rebuilt, and prints the slowest replies of the gateway and of its peers.
void run_tail_bench(BenchOptions options);

}  // namespace seawall::loadtest
