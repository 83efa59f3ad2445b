#include "filters/frequency_sketch.h"

#include <algorithm>

namespace seawall::filters {

uint32_t FrequencySketch::add(uint64_t hash, uint32_t weight) {
  Line& line = lines_[(hash >> 32) * lines_.size() >> 32];
  const auto counter = [&](size_t row) -> uint32_t& {
    return line.counts[row * columns + (hash >> (2 * row)) % columns];
  };
  uint32_t least = UINT32_MAX - weight;
  for (size_t row = 0; row < rows; ++row) least = std::min(least, counter(row));
  // A counter that is already higher owes that to other hashes, and need not rise.
  const uint32_t estimate = least + weight;
  for (size_t row = 0; row < rows; ++row) counter(row) = std::max(counter(row), estimate);
  return estimate;
}

void FrequencySketch::halve() {
  for (Line& line : lines_) {
    for (uint32_t& count : line.counts) count /= 2;
  }
}

}  // namespace seawall::filters
