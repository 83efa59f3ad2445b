#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace seawall::filters {

/// A count-min sketch: says how often a hash was added, never too low, in fixed memory. All the
/// counters of one hash share a cache line. For one thread at a time.
class FrequencySketch {
 public:
  /// It takes 64 bytes a line.
  explicit FrequencySketch(size_t lines) : lines_(lines) {}

  /// Gives the new estimate.
  uint32_t add(uint64_t hash, uint32_t weight = 1);
  /// Halves every count, so that the past fades.
  void halve();

 private:
  static constexpr size_t rows = 4;
  static constexpr size_t columns = 4;

  struct alignas(64) Line {
    std::array<uint32_t, rows * columns> counts{};
  };
  std::vector<Line> lines_;
};

}  // namespace seawall::filters
