#pragma once

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

/// Runs the gateway inside this process, with each of its threads making its own load, so that no
/// core is needed for a load generator. Prints how the work grows with the threads.
void run_threads_bench(const BenchOptions& options);

}  // namespace seawall::loadtest
