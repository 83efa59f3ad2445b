#pragma once

#include <vector>

namespace seawall::loadtest {

/// How a level has moved: its medians in the second and the last quarter of a run. The first
/// quarter is left for caches and pools to fill.
struct Trend {
  /// Takes at least four samples.
  explicit Trend(const std::vector<double>& samples);

  /// Whether it has grown by no more than a tenth and `slack`.
  bool is_flat(double slack) const { return late <= 1.1 * early + slack; }

  double early;
  double late;
};

}  // namespace seawall::loadtest
