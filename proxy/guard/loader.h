#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>

#include "proxy/config/config.h"
#include "proxy/guard/asker.h"
#include "proxy/guard/breaker.h"
#include "proxy/guard/cache.h"
#include "proxy/guard/outage.h"
#include "proxy/guard/recent.h"
#include "proxy/guard/stale_fills.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// Read-through for one rule: loads missing keys in batches, each key once, stores the values and
/// remembers absences and last values. Thread-safe.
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

  struct Means {
    Origin& origin;
    Cache& cache;
    Executor& home;
    KeyMarks& marks;
    Outage& outage;
    StaleFills& stale_fills;
    /// Null unless gateways share their leases.
    SharedLeases* shared;
  };

  Loader(const RuleConfig& config, size_t max_queries, Means means, OnStored on_stored);
  ~Loader();

  enum class Asked {
    yes,
    just_stored,  ///< The value may have landed after the reader's miss: it should look again.
    overloaded,
  };
  struct Miss {
    /// Only compared.
    const void* connection;
    /// False once the reader has looked again.
    bool may_have_landed;
    /// The backend is down, so the value is to be kept in the gateway.
    bool unreachable;
    /// What another gateway stores would be of no use to the reader.
    bool needs_row;
  };
  Asked ask(std::string_view key, Asker asker, Miss miss);
  /// Asks for `keys` as the parts of `listener`, or for none if they do not fit. Keys that are
  /// `pinned` replace what is cached, and get their whole TTL.
  bool ask_together(std::span<const std::string> keys, const std::shared_ptr<RowListener>& listener,
                    bool pinned);
  /// Loads a key that exists, to replace its value.
  void refresh(std::string_view key);
  bool knows_absent(std::string_view key);
  /// What `stale_if_error` allows to be served; null if nothing.
  SharedRow last_value(std::string_view key);
  bool is_circuit_open();

  void overtake(KeyDigest key);
  void overtake_all();
  /// Every load that starts from now on counts as overtaken.
  void stop_storing();
  /// The keys that the origin was asked for, and the misses that shared another's load.
  uint64_t loaded() const { return loaded_; }
  uint64_t coalesced() const { return coalesced_; }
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
    bool pinned = false;
    bool unreachable = false;
    bool skips_lease = false;
    /// It holds a shared lease.
    bool claimed = false;
    std::atomic<bool> overtaken = false;
  };
  using LoadPtr = std::shared_ptr<Load>;
  using Batch = std::vector<LoadPtr>;

  static bool overtake(Load& load);
  bool has_room_for(std::string_view key) const;
  Load& load_of(std::string_view key);
  Load& enlist(std::string_view key, Asker asker);
  void retire(Load& load);
  Time next_start() const;
  void schedule();

  /// These are in loader_batches.cpp.
  static std::vector<KeyDigest> digests_of(const Batch& batch);
  void start_batch();
  void claim(const Batch& batch);
  void leave_to_others(const Batch& batch, Duration after);
  void query(const Batch& batch);
  void store(const Batch& batch, const std::vector<SharedRow>& rows);
  void conclude(const Batch& batch, const std::vector<SharedRow>& rows);
  void land(const Load& load, Time now);
  void remember(const Load& load, const SharedRow& row, Time now);
  void finish(Load& load, const SharedRow& row);

  const RuleConfig& config_;
  Means means_;
  OnStored on_stored_;
  TroubleLog trouble_;
  std::atomic<Duration> load_time_{};
  std::atomic<uint64_t> loaded_ = 0;
  std::atomic<uint64_t> coalesced_ = 0;

  std::mutex mutex_;
  /// The loads that a miss may join: queued or under way, and not overtaken.
  std::unordered_multimap<KeyDigest, LoadPtr> loads_;
  std::deque<LoadPtr> queue_;
  RecentKeys landed_;
  RecentKeys absent_;
  KeptValues last_values_;
  size_t asker_count_ = 0;
  size_t queued_bytes_ = 0;
  bool stores_ = true;
  Breaker breaker_;
  Time last_start_;
  Time scheduled_for_ = Time::max();
  const void* last_connection_ = nullptr;
  /// When a miss last came from another connection than the one before.
  Time crowded_at_;
};

}  // namespace seawall::proxy
