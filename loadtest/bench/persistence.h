#pragma once

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

/// Times, on the node and its peers: SAVE, start-up from the file, peak memory during a BGSAVE
/// under writes, and writes with an append-only file or a replica.
void run_persistence_bench(const BenchOptions& options);

}  // namespace seawall::loadtest
