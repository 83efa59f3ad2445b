#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "proxy/guard/loader.h"

namespace seawall::proxy {

/// Warms one rule at start-up, on a thread of its own, in paced batches. It never replaces a value,
/// and never brings back a key that was deleted meanwhile. While the origin fails, it tries again.
class Warmer {
 public:
  static constexpr size_t batch_size = 500;

  struct Means {
    Cache& cache;
    Executor& home;
    /// Both are null unless the rule reads through.
    Origin* origin;
    Loader* loader;
  };

  /// `on_stored` is told, on the home loop, of each key that was taken from `warm.file`.
  Warmer(const RuleConfig& config, Means means, std::function<void(std::string_view)> on_stored);
  ~Warmer() { stop(); }

  void start(std::function<void()> on_end);
  void stop();
  bool has_ended() const { return ended_; }

  void on_delete(std::string_view key);
  void on_flush();

 private:
  class Tally;

  Status warm_values();
  Status warm_listed_ids();
  Status warm_queried_ids();
  /// These return false if warming must end.
  bool store(std::vector<Item> items);
  bool load(std::span<const std::string> ids);
  bool pace(size_t keys);
  bool sleep_until(Time time);
  template <class Condition>
  bool await(Condition condition);
  template <class Action>
  void notify_after(Action action);
  bool was_deleted(KeyDigest key);

  const RuleConfig& config_;
  Means means_;
  std::function<void(std::string_view)> on_stored_;
  TroubleLog trouble_;
  size_t batch_keys_;
  size_t warmed_ = 0;
  Time next_batch_;
  Time next_report_;
  std::atomic<bool> ended_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::unordered_set<KeyDigest> deleted_;
  /// Too much was deleted to tell what, so nothing in the file can be trusted any more.
  bool file_outdated_ = false;
  std::thread thread_;
};

}  // namespace seawall::proxy
