#pragma once

#include <algorithm>
#include <cstdint>

#include "backend/store/entry.h"
#include "wire/random.h"

/// The two meanings of an entry's usage bits. Times are Unix milliseconds.
namespace seawall::backend {

/// The time of the last use, in steps of 16 ms; it wraps after 49 days.
struct Recency {
  static constexpr int step_bits = 4;
  static constexpr uint32_t mask = (1U << Entry::usage_bits) - 1;
  static constexpr int64_t max_idle = int64_t{mask - 1024} << step_bits;

  static uint32_t at(int64_t time) { return (time >> step_bits) & mask; }
  static int64_t idle(uint32_t usage, int64_t now) {
    const int64_t span = int64_t{(at(now) - usage) & mask} << step_bits;
    // Another thread's clock may have been read a little later than this one's.
    return span > max_idle ? 0 : span;
  }
};

/// Redis's logarithmic count of uses in the low byte, and above it the time of the last use, in
/// steps of 256 ms, by which the count decays and equal counts are ranked.
struct Frequency {
  static constexpr uint32_t initial = 5;
  static constexpr int step_bits = 8;
  static constexpr uint32_t time_mask = (1U << (Entry::usage_bits - 8)) - 1;

  int64_t log_factor = 10;
  int64_t decay_minutes = 1;

  static uint32_t of(uint32_t count, int64_t now) {
    return ((now >> step_bits) & time_mask) << 8 | count;
  }
  static int64_t idle(uint32_t usage, int64_t now) {
    const uint32_t steps = ((now >> step_bits) - (usage >> 8)) & time_mask;
    return steps > time_mask - 64 ? 0 : int64_t{steps} << step_bits;
  }
  uint32_t count(uint32_t usage, int64_t now) const {
    const int64_t minutes = idle(usage, now) / 60'000;
    const int64_t decay = minutes > 0 && decay_minutes > 0 ? minutes / decay_minutes : 0;
    return std::max<int64_t>(0, int64_t{usage & 0xff} - decay);
  }
  uint32_t used(uint32_t usage, int64_t now) const {
    const uint32_t old = count(usage, now);
    const uint64_t odds = (std::max(old, initial) - initial) * log_factor + 1;
    return of(old + (old < 0xff && random_below(odds) == 0), now);
  }
};

}  // namespace seawall::backend
