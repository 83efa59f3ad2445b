#pragma once

#include "loadtest/drill/scenarios.h"
#include "loadtest/drill/shop.h"

namespace seawall::loadtest {

struct Outcome {
  size_t reads = 0;
  double p99_seconds = 0;
  Shop::Load load;
};

/// Plays `scenario` against the cache on `port`, with a thread for each reader.
Outcome stage(const Scenario& scenario, uint16_t port, Shop& shop);

}  // namespace seawall::loadtest
