#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "wire/random.h"
#include "wire/relaxed.h"

namespace seawall::proxy {

enum class Counter : uint8_t {
  reads,            ///< Keys read.
  misses,           ///< Of those, the keys that did not exist.
  waits,            ///< Misses that were held.
  nils,             ///< Misses that sent the application to its database.
  rejections,       ///< Misses that were answered as absent.
  early_refreshes,  ///< Values refreshed before they expired.
  overloads,        ///< Misses that were let go, or failed, for want of time or room.
  stale_values,     ///< Misses that got the last value, since the origin gave none.
  // The loads that were saved, by cause.
  coalesced,  ///< Misses that got the value of another's load.
  bad_ids,
  filter_rejections,
  cached_absences,
};

inline constexpr std::array<std::string_view, 12> counter_names{
    "reads",     "misses",       "waits",     "nils",    "rejections",        "early_refreshes",
    "overloads", "stale_values", "coalesced", "bad_ids", "filter_rejections", "cached_absences"};

/// A rule's counters. Each thread has its own cache lines, and is their only writer.
class Counters {
 public:
  explicit Counters(size_t threads) : lines_(threads) {}

  void add(size_t thread, Counter counter) {
    ++lines_[thread].counts[static_cast<size_t>(counter)];
  }

  /// Counts a read, and says whether it is one of the few that are sampled.
  bool add_read(size_t thread) {
    add(thread, Counter::reads);
    return --lines_[thread].until_sample == 0;
  }
  /// After a sampled read: picks the next one, and gives the number that this one stands for. The
  /// first reads are all sampled, so that a quiet rule has hot keys too. They thin out sooner on a
  /// thread that has had many reads under `all_rules`.
  uint32_t next_sample(size_t thread, uint64_t all_rules) {
    Line& line = lines_[thread];
    const uint64_t mean =
        std::clamp<uint64_t>(std::min(line.counts[0] / 16, all_rules / 1024), 1, 128);
    line.until_sample = static_cast<uint32_t>(1 + random_below(2 * mean - 1));
    return std::exchange(line.gap, line.until_sample);
  }

  uint64_t total(Counter counter) const {
    uint64_t sum = 0;
    for (const Line& line : lines_) sum += line.counts[static_cast<size_t>(counter)];
    return sum;
  }

 private:
  /// Processors fetch cache lines in aligned pairs.
  struct alignas(128) Line {
    uint32_t until_sample = 1;
    uint32_t gap = 1;
    std::array<Relaxed<uint64_t>, counter_names.size()> counts{};
  };
  std::vector<Line> lines_;
};

}  // namespace seawall::proxy
