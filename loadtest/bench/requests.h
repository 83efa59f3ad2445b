#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "loadtest/bench/workloads.h"

namespace seawall::loadtest {

inline constexpr std::string_view key_prefix = "key:";
inline constexpr size_t key_bytes = 15;
inline constexpr size_t max_keys = 100'000'000;

/// An endless, seeded series of requests. Each is encoded once; making one is a copy and a few
/// digits, so that the load generator stays cheaper than the server.
class Requests {
 public:
  Requests(const std::vector<Workload::Step>& steps, size_t keys, size_t value_bytes,
           const std::string& script_sha = {});

  size_t cycle_size() const { return patterns_.size(); }
  void seed(uint64_t seed) { random_ = seed * 0x9e3779b97f4a7c15; }
  /// Has low keys come more often than high ones, as by Zipf's law.
  void skew();
  /// Appends the next `count` requests to `out`.
  void append(size_t count, std::string& out);
  /// Appends one whole cycle in which every key is number `key`.
  void append_cycle_for(uint32_t key, std::string& out);

 private:
  enum class Fill { key, same_key, number };
  struct Blank {
    size_t offset;
    Fill fill;
  };
  struct Pattern {
    std::string bytes;
    std::vector<Blank> blanks;
  };

  uint32_t random_below(size_t limit);
  uint32_t random_key();
  template <class NextKey>
  void append(const Pattern& pattern, std::string& out, NextKey next_key);

  std::vector<Pattern> patterns_;
  size_t keys_;
  /// Not 0 once the keys are skewed.
  double log_keys_ = 0;
  size_t next_ = 0;
  uint32_t last_key_ = 0;
  uint64_t random_ = 0;
};

}  // namespace seawall::loadtest
