#pragma once

#include <cstddef>

namespace seawall::loadtest {

/// Measures the gateway with a filter over `ids` rows, and under as many distinct absent keys.
void run_protection_bench(size_t ids);

}  // namespace seawall::loadtest
