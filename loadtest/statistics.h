#pragma once

#include <vector>

namespace seawall::loadtest {

/// The smallest of `values` that `share` of them do not exceed; 0 if there are none.
double quantile(std::vector<double> values, double share);
double geometric_mean(const std::vector<double>& values);

}  // namespace seawall::loadtest
