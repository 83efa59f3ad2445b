#pragma once

#include <cstddef>

#include "loadtest/harness/server.h"

namespace seawall::loadtest {

/// A SQLite table of ids, for gateways with a filter on `filtered:*` and a plain rule on the rest.
class FilteredShop {
 public:
  explicit FilteredShop(size_t ids);
  /// Returns once the filter is built.
  Server start_gateway(std::optional<int> core) const;

 private:
  TempFolder folder_;
};

/// Measures the gateway with a filter over `ids` rows, and under as many distinct absent keys.
void run_protection_bench(size_t ids);

}  // namespace seawall::loadtest
