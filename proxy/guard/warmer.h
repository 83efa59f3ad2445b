#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "proxy/guard/loader.h"

namespace seawall::proxy {

/// Warms one rule, on a thread of its own and in paced batches: when asked to, and then every
/// `warm.every`. A run never replaces a value, and never brings back a key that was deleted during
/// it. While the origin fails, it tries again. Between runs it reloads pinned keys and saves hot
/// ones.
class Warmer {
 public:
  static constexpr size_t batch_size = 500;

  struct Means {
    Cache& cache;
    Executor& home;
    /// Both are null unless the rule reads through.
    Origin* origin;
    Loader* loader;
    /// Told, on the home loop, of each key that was taken from `warm.file`.
    std::function<void(std::string_view)> on_stored;
    /// The rule's hottest keys, in order.
    std::function<std::vector<std::string>()> hot_keys;
  };

  Warmer(const RuleConfig& config, Means means);
  ~Warmer() { stop(); }

  /// Asks for a run now, or after the one that is under way.
  void request();
  /// Saves the hot keys, and ends the thread.
  void stop();
  /// Runs that have ended, and the keys that all runs have warmed so far.
  uint64_t runs() const { return runs_; }
  uint64_t warmed() const { return warmed_; }
  /// Of the latest run. A file of values is read as it goes, so for that nothing is `planned`.
  struct Progress {
    bool running;
    uint64_t done;
    uint64_t planned;
  };
  Progress progress() const { return {running_, done_, planned_}; }

  void on_delete(std::string_view key);
  void on_flush();

 private:
  static constexpr Duration retry_after = std::chrono::seconds(1);
  static constexpr Duration report_every = std::chrono::seconds(2);

  class Tally;
  using Ids = std::vector<std::string>;

  /// These are in warmer_schedule.cpp.
  void work();
  void run();
  void reload_pinned();
  void save_hot_keys();

  Status warm_values();
  Result<Ids> list_ids();
  /// These return false if warming must end. `rate` is in keys a second.
  bool store(std::vector<Item> items);
  bool load_all(const Ids& ids, size_t rate);
  bool load(std::span<const std::string> ids, size_t rate);
  bool pace(size_t keys, size_t rate);
  bool sleep_until(Time time, bool unless_requested = false);
  bool was_deleted(KeyDigest key);

  template <class Condition>
  bool await(Condition condition) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || condition(); });
    return !stopping_;
  }
  template <class Action>
  void notify_after(Action action) {
    const std::lock_guard lock(mutex_);
    action();
    changed_.notify_all();
  }

  const RuleConfig& config_;
  const WarmConfig& warm_;
  Means means_;
  TroubleLog listing_trouble_;
  TroubleLog saving_trouble_;
  std::atomic<uint64_t> runs_ = 0;
  std::atomic<uint64_t> warmed_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> planned_ = 0;
  std::atomic<bool> running_ = false;
  uint64_t warmed_before_ = 0;
  Ids pinned_;
  Time next_batch_;
  Time next_report_;
  Time next_run_ = Time::max();
  Time next_pin_ = Time::max();

  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  bool requested_ = false;
  std::unordered_set<KeyDigest> deleted_;
  /// Too much was deleted to tell what, so nothing in the file can be trusted any more.
  bool file_outdated_ = false;
  std::thread thread_;
};

}  // namespace seawall::proxy
