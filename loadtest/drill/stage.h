#pragma once

#include <functional>

#include "loadtest/drill/application.h"
#include "loadtest/drill/scenarios.h"

namespace seawall::loadtest {

struct Outcome {
  size_t reads = 0;
  /// Reads that got no answer, or a row that had been updated before they began.
  size_t bad_reads = 0;
  double p99_seconds = 0;
  Shop::Load load;
};

/// Plays `scenario` against `cache`, with a thread for each reader. Throws at any other wrong
/// answer.
Outcome stage(const Scenario& scenario, const Endpoint& cache, Shop& shop,
              const std::function<void()>& kill_backend = {});

/// From now on SIGINT and SIGTERM make `stage` throw, so that the drill can tidy up.
void end_stages_on_signal();

}  // namespace seawall::loadtest
