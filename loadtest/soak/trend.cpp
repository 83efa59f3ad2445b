#include "loadtest/soak/trend.h"

#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

double median_of_quarter(const std::vector<double>& samples, std::size_t quarter) {
  std::vector<double> part(samples.data() + samples.size() * quarter / 4,
                           samples.data() + samples.size() * (quarter + 1) / 4);
  return quantile(part, 0.5);
}

}  // namespace

Trend::Trend(const std::vector<double>& samples)
    : early(median_of_quarter(samples, 1)), late(median_of_quarter(samples, 3)) {}

}  // namespace seawall::loadtest
