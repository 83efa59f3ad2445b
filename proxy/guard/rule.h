#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "proxy/guard/admission.h"
#include "proxy/guard/confirmer.h"
#include "proxy/guard/counters.h"
#include "proxy/guard/early_refresh.h"
#include "proxy/guard/filter_source.h"
#include "proxy/guard/leases.h"
#include "proxy/guard/loader.h"
#include "proxy/guard/warmer.h"

namespace seawall::proxy {

/// What a rule works with. All of it outlives the rule.
struct RuleContext {
  Cache& cache;
  /// The event loop that runs the rule's timers and its own calls to the cache.
  Executor& home;
  /// A thread that may block.
  Executor& worker;
  /// Null if the rule names none.
  Origin* origin;
  size_t max_queries;
  size_t threads;
  MarkTable& followed_keys;
  MarkTable& due_keys;
};

/// One rule at work: its stages, and the lock and the timer that the cache-aside ones share.
///
/// A miss that gets this far is about to cost a query, beside which one lock a rule is nothing.
/// Hits, writes of keys that no stage follows, and floods of misses do not take it. Locks are taken
/// in this order: the backend's, the loader's, then rules by address. Thread-safe.
class Rule {
 public:
  Rule(const RuleConfig& config, const RuleContext& context);

  void start();
  void stop();
  /// Whether the first build of its filter, and its warming, have ended.
  bool is_ready() const;

  const RuleConfig& config() const { return config_; }
  Counters& counters() { return counters_; }
  const Counters& counters() const { return counters_; }

  /// A hit on `key` may call for an early refresh.
  bool may_be_due(std::string_view key) const { return due_.may_hold(key); }
  /// Counts a hit. True if this reader is to get nil, and now holds the lease.
  bool refresh_by_nil(std::string_view key, const Holder& holder, size_t thread);

  /// What can be said of a missing key without waiting.
  Verdict screen(std::string_view key);
  /// Nothing if the backend's own reply to the miss is the right one.
  std::optional<std::string_view> absent_reply(const Read& read) const;
  /// Misses that pass the screen may go to the application without being noted.
  bool waves_misses_through() const { return waves_through_.load(std::memory_order_relaxed); }
  bool has_open_lease(std::string_view key);

  void on_change(std::string_view key, Change change, Batch& writer) {
    if (sees_every_change_ || followed_.may_hold(key)) note_change(key, change, writer);
  }
  /// A write is on its way to a remote backend, so no store of the gateway's may follow it.
  void before_change(std::string_view key, Change change);
  void on_flush();

  /// Each is null unless the rule has that protection.
  IdFilter* filter() { return filter_.get(); }
  Confirmer* confirmer() { return confirmer_.get(); }
  Loader* loader() { return loader_.get(); }
  bool caps_misses() const { return config_.max_misses > 0 && !loader_; }

  /// `leases` and `admission` need the lock. Unlocking sets the timer for what they now hold.
  void lock() { mutex_.lock(); }
  void unlock();
  Leases& leases() { return leases_; }
  Admission& admission() { return admission_; }

 private:
  void note_change(std::string_view key, Change change, Batch& writer);
  void tick(Time time);

  // What the hit path reads comes first, on a cache line that is rarely written.
  const RuleConfig& config_;
  Counters counters_;
  alignas(64) KeyMarks due_;
  std::atomic<bool> sees_every_change_;
  std::atomic<bool> waves_through_ = false;
  alignas(64) KeyMarks followed_;

  alignas(64) std::mutex mutex_;
  Leases leases_;
  Admission admission_;
  EarlyRefresh refresh_;
  Time next_tick_ = Time::max();

  RuleContext context_;
  std::string absent_reply_;
  std::unique_ptr<IdFilter> filter_;
  std::unique_ptr<FilterSource> filter_source_;
  std::unique_ptr<Confirmer> confirmer_;
  std::unique_ptr<Loader> loader_;
  std::unique_ptr<Warmer> warmer_;
};

}  // namespace seawall::proxy
