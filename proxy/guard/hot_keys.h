#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "filters/frequency_sketch.h"
#include "proxy/guard/key_marks.h"
#include "wire/relaxed.h"

namespace seawall::proxy {

/// The most read keys of all rules, estimated from samples. Each thread has its own sketch and its
/// own table of candidates, both of fixed size, and never waits for whoever reads them.
class HotKeys {
 public:
  static constexpr size_t max_key_bytes = 512;

  struct Hot {
    std::string key;
    size_t rule;
    /// Older reads count for less.
    uint64_t reads;
  };

  explicit HotKeys(size_t threads) : threads_(threads) {}

  /// This read stands for `weight` of them. `rule` is its serial.
  void sample(size_t thread, size_t rule, std::string_view key, uint32_t weight);
  /// The reads that the samples of the calling thread have stood for.
  uint64_t reads_of(size_t thread) const { return threads_[thread].reads; }

  /// The hottest first. Any thread may ask.
  std::vector<Hot> top(std::optional<size_t> rule = std::nullopt) const;

 private:
  static constexpr size_t sets = 1024;
  static constexpr size_t ways = 4;

  struct alignas(64) Set {
    std::array<KeyDigest, ways> digests{};
    /// What the sketch says, which decides who has a place. A cold key can share all its counters
    /// with a hot one, so what is reported is the reads that were seen since it got the place.
    std::array<uint32_t, ways> estimates{};
    std::array<Relaxed<uint32_t>, ways> reads{};
  };
  struct Name {
    size_t rule = 0;
    std::string key;
  };
  struct alignas(64) Thread {
    filters::FrequencySketch sketch{1024};
    std::vector<Set> candidates{sets};
    uint16_t samples = 0;
    uint64_t reads = 0;
    /// Guards `names`, and changes of the candidates' digests.
    mutable std::mutex naming;
    std::vector<Name> names{sets * ways};
  };

  static void fade(Thread& thread);

  std::vector<Thread> threads_;
};

}  // namespace seawall::proxy
