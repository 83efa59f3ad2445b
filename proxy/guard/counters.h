#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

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
};

inline constexpr std::array<std::string_view, 7> counter_names{
    "reads", "misses", "waits", "nils", "rejections", "early_refreshes", "overloads"};

/// A rule's counters. Each thread has its own cache line, and is its only writer.
class Counters {
 public:
  explicit Counters(size_t threads) : lines_(threads) {}

  void add(size_t thread, Counter counter) {
    ++lines_[thread].counts[static_cast<size_t>(counter)];
  }

  uint64_t total(Counter counter) const {
    uint64_t sum = 0;
    for (const Line& line : lines_) sum += line.counts[static_cast<size_t>(counter)];
    return sum;
  }

 private:
  struct alignas(64) Line {
    std::array<Relaxed<uint64_t>, counter_names.size()> counts{};
  };
  std::vector<Line> lines_;
};

}  // namespace seawall::proxy
