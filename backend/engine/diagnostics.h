#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "backend/commands/context.h"
#include "wire/random.h"
#include "wire/session/client.h"

namespace seawall::backend {

/// What an operator can see of the commands that ran: their times, the slow log, latency spikes and
/// the feed of MONITOR.
class Diagnostics {
 public:
  struct SlowCommand {
    int64_t id = 0;
    int64_t unix_seconds = 0;
    int64_t microseconds = 0;
    std::vector<std::string> words;
    std::string address;
    std::string client_name;
  };

  struct Spikes {
    /// Unix seconds and milliseconds taken, oldest first.
    std::deque<std::pair<int64_t, int64_t>> samples;
    int64_t worst = 0;
  };

  struct Logs {
    /// Newest first.
    std::deque<SlowCommand> slow;
    int64_t next_slow_id = 0;
    /// By the kind of event.
    std::map<std::string, Spikes, std::less<>> spikes;
  };

  /// Whether even quick commands must all go through `begin` and `end`.
  bool watches_all(const Config& config) const {
    constexpr uint64_t quick_microseconds = 1000;
    return has_monitors_.load(std::memory_order_relaxed) ||
           static_cast<uint64_t>(config.slowlog_log_slower_than) < quick_microseconds;
  }
  wire::Clock::time_point begin(const Context& ctx, const wire::Request& request);
  void end(Context& ctx, const wire::Request& request, wire::Clock::time_point start);

  /// Records an event if it took latency-monitor-threshold or more.
  void note_latency(const Context& ctx, std::string_view event, wire::Clock::duration taken);
  void note_memory(size_t used) { peak_memory_ = std::max<size_t>(peak_memory_, used); }
  size_t peak_memory() const { return peak_memory_; }

  void add_monitor(wire::Client& client);
  void remove_monitor(wire::Client& client);

  template <class Use>
  auto with_logs(Use use) {
    const std::lock_guard lock(mutex_);
    return use(logs_);
  }

  const wire::Clock::time_point started = wire::Clock::now();
  const std::string run_id = random_hex(40);

 private:
  void log_slow(const Context& ctx, const wire::Request& request, int64_t microseconds);
  void feed_monitors(const Context& ctx, const wire::Request& request);

  std::atomic<bool> has_monitors_ = false;
  alignas(64) Relaxed<size_t> peak_memory_;
  std::mutex mutex_;
  std::vector<wire::Client*> monitors_;
  Logs logs_;
};

}  // namespace seawall::backend
