#pragma once

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

/// Times the sides and prints the tables. False if a side failed a workload.
bool run_bench(const BenchOptions& options);

}  // namespace seawall::loadtest
