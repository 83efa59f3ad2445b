#include "loadtest/statistics.h"

#include <algorithm>
#include <cmath>

namespace seawall::loadtest {

double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const double rank = std::max(1.0, std::ceil(share * static_cast<double>(values.size())));
  const auto chosen = values.begin() + static_cast<long>(rank) - 1;
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

double geometric_mean(const std::vector<double>& values) {
  double logarithms = 0;
  for (const double value : values) logarithms += std::log(value);
  return std::exp(logarithms / static_cast<double>(values.size()));
}

}  // namespace seawall::loadtest
