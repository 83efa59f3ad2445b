#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "proxy/config/config.h"
#include "proxy/guard/asker.h"
#include "proxy/guard/cache.h"
#include "proxy/guard/recent_keys.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// Read-through for one rule: loads missing keys in batches, each key once, stores the values and
/// remembers absences. Thread-safe.
///
/// A write or delete overtakes a load that has begun. Its result still answers those who asked
/// before, but is neither stored nor shared with later readers. An absence answers only those who
/// asked before the query began, unless `absent_ttl` allows it to be remembered.
class Loader {
 public:
  static constexpr size_t max_batch = 500;
  static constexpr size_t max_absences = 100'000;

  /// Told of each key that was stored, and whether several readers wanted it, under the lock.
  using OnStored = std::function<void(std::string_view key, bool busy)>;

  Loader(const RuleConfig& config, Origin& origin, size_t max_queries, Cache& cache, Executor& home,
         KeyMarks& marks, OnStored on_stored);
  ~Loader();

  enum class Asked {
    yes,
    just_stored,  ///< The value may have landed after the reader's miss: it should look again.
    overloaded,
  };
  /// `connection` is only compared. `may_have_landed` is false once the reader has looked again.
  Asked ask(std::string_view key, Asker asker, const void* connection, bool may_have_landed);
  /// Asks for `keys` as the parts of `listener`, or for none if they do not fit.
  bool ask_together(std::span<const std::string> keys,
                    const std::shared_ptr<RowListener>& listener);
  /// Loads a key that exists, to replace its value.
  void refresh(std::string_view key);
  bool knows_absent(std::string_view key);

  void overtake(KeyDigest key);
  void overtake_all();
  /// The recent time of a batch.
  Duration load_time() const { return load_time_; }

 private:
  struct Load {
    std::string key;
    std::optional<Mark> mark;
    std::vector<Asker> askers;
    /// Those who came after the query began.
    std::vector<Asker> latecomers;
    bool started = false;
    bool replace = false;
    std::atomic<bool> overtaken = false;
  };
  using LoadPtr = std::shared_ptr<Load>;
  using Batch = std::vector<LoadPtr>;

  static bool overtake(Load& load);
  bool has_room_for(std::string_view key) const;
  Load& load_of(std::string_view key);
  void enlist(std::string_view key, Asker asker);
  void retire(Load& load);
  Time next_start() const;
  void schedule();
  void start_batch();
  void store(const Batch& batch, const std::vector<SharedRow>& rows);
  void land(const Load& load, Time now);
  void finish(Load& load, const SharedRow& row, Time now);

  const RuleConfig& config_;
  Origin& origin_;
  Cache& cache_;
  Executor& home_;
  KeyMarks& marks_;
  OnStored on_stored_;
  TroubleLog trouble_;
  std::atomic<Duration> load_time_{};

  std::mutex mutex_;
  /// The loads that a miss may join: queued or under way, and not overtaken.
  std::unordered_multimap<KeyDigest, LoadPtr> loads_;
  std::deque<LoadPtr> queue_;
  RecentKeys landed_;
  RecentKeys absent_;
  size_t asker_count_ = 0;
  size_t queued_bytes_ = 0;
  size_t free_queries_;
  Time last_start_;
  Time scheduled_for_ = Time::max();
  const void* last_connection_ = nullptr;
  /// When a miss last came from another connection than the one before.
  Time crowded_at_;
};

}  // namespace seawall::proxy
