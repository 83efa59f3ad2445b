#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "wire/session/client.h"

namespace seawall::backend {

class HotReplies;

struct CommandStats {
  /// Bucket n counts the calls that took at most 2^n microseconds.
  using Histogram = std::array<uint64_t, 32>;

  uint64_t calls = 0;
  uint64_t failed = 0;
  /// Quick commands are timed only now and then; these three are of the calls that were.
  uint64_t timed = 0;
  uint64_t timed_nanoseconds = 0;
  std::unique_ptr<Histogram> histogram;
};

struct ErrorTotals {
  uint64_t total = 0;
  std::map<std::string, uint64_t, std::less<>> by_code;
  /// By command id.
  std::map<uint16_t, uint64_t> rejections;
};

/// One thread's share of the engine. What it counts is written within the gate, and read or reset
/// by a command that runs alone; so the hit path shares no cache line for statistics.
struct alignas(64) Worker {
  struct Counts {
    uint64_t hits = 0;
    uint64_t misses = 0;
    uint64_t changes = 0;
    uint64_t expired = 0;
    uint64_t evicted = 0;
    /// How often a hash has lost expired fields.
    uint64_t trimmed_hashes = 0;
  };

  Worker(wire::Server& server, size_t thread);
  ~Worker();

  /// Counts an error reply by its code, and the `rejected` command if it never ran.
  void count_error(std::string_view error, const wire::Command* rejected = nullptr);
  uint64_t total_calls() const;
  /// Brings `calls_a_second` up to date, a few times a second.
  void measure_rate();
  void reset_statistics();

  const size_t index;
  wire::EventLoop& loop;
  Counts counts;
  /// By command id.
  std::vector<CommandStats> commands;
  const std::unique_ptr<HotReplies> hot_replies;
  /// Written keys, with their databases, whose blocked clients have not looked yet.
  std::vector<std::pair<uint32_t, std::string>> ready_keys;
  /// Errors are also counted outside the gate.
  std::mutex errors_mutex;
  ErrorTotals errors;
  uint64_t calls_a_second = 0;
  std::pair<wire::Clock::time_point, uint64_t> last_measured;

  /// Stands for the engine itself, in work that no client asked for.
  std::shared_ptr<wire::Client> housekeeper;
  wire::Timer ticker{loop};
  size_t next_stripe;
  bool evicting = false;
  std::vector<std::shared_ptr<wire::Client>> paused;
  wire::Timer pause_end{loop};
  wire::Timer snapshot_rest{loop};
};

}  // namespace seawall::backend
