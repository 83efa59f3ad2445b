#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

namespace seawall::proxy {

/// A histogram of how long something took. Its owner guards it.
struct Latencies {
  /// The upper bounds of the buckets, in seconds. One more bucket takes the rest.
  static constexpr std::array bounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                     0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   5.0,  10.0};

  void add(std::chrono::duration<double> time) {
    ++buckets[std::lower_bound(bounds.begin(), bounds.end(), time.count()) - bounds.begin()];
    ++count;
    seconds += time.count();
  }

  std::array<uint64_t, bounds.size() + 1> buckets{};
  uint64_t count = 0;
  double seconds = 0;
};

}  // namespace seawall::proxy
