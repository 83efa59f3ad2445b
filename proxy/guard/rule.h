#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "proxy/guard/admission.h"
#include "proxy/guard/confirmer.h"
#include "proxy/guard/counters.h"
#include "proxy/guard/early_refresh.h"
#include "proxy/guard/feed_follower.h"
#include "proxy/guard/filter_source.h"
#include "proxy/guard/hot_keys.h"
#include "proxy/guard/leases.h"
#include "proxy/guard/loader.h"
#include "proxy/guard/shadow.h"
#include "proxy/guard/tether.h"
#include "proxy/guard/warmer.h"

namespace seawall::proxy {

class Caller;
class Rule;

using Figures = std::vector<std::pair<std::string_view, uint64_t>>;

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
  NilLedger& nils;
  HotKeys& hot_keys;
  /// Stands for the rule among the hot keys.
  size_t serial;
  /// Whether the key goes to this rule, and not to an earlier or a newer one. Any thread may ask.
  std::function<bool(const Rule&, std::string_view key)> owns;
};

/// One rule at work: its stages, and the lock and the timer that the cache-aside ones share.
///
/// A miss that gets this far is about to cost a query, beside which one lock a rule is nothing.
/// Hits, writes of keys that no stage follows, and floods of misses do not take it. Locks are taken
/// in this order: the backend's or the feed's, the loader's, then rules by address. Thread-safe.
///
/// In shadow mode it has only a filter and a Shadow, and is never asked to hold or to answer.
class Rule {
 public:
  Rule(RuleConfig config, RuleContext context);

  void start();
  void stop();
  /// It is told of no more changes, so it stores nothing more, and its waiters look for their
  /// fills.
  void retire();
  /// Nils that other rules have given may be filled under this one, for so long.
  void inherit_nils(Duration time);
  /// Nothing that it has started is still under way.
  bool is_idle() const { return tether_.is_slack(); }
  /// Keeps it from being idle.
  Tether::Token token() const { return tether_.token(); }
  /// Whether its feed has been tried, and the first build of its filter and warming have ended.
  bool is_ready() const;
  /// Each starts the work, or fails if the rule has no such protection.
  Status warm();
  Status rebuild();
  /// Its counters, and the state of its stages.
  Figures figures() const;

  const RuleConfig& config() const { return config_; }
  const Origin* origin() const { return context_.origin; }
  size_t serial() const { return context_.serial; }
  Counters& counters() { return counters_; }
  const Counters& counters() const { return counters_; }

  void count_read(std::string_view key, size_t thread) {
    if (counters_.add_read(thread)) [[unlikely]]
      sample(key, thread);
  }
  /// A read of `key` may call for an early refresh, or have a stand-in.
  bool may_be_due(std::string_view key) const { return due_.may_hold(key); }
  /// Counts a hit. True if this reader is to get nil, and now holds the lease.
  bool refresh_by_nil(std::string_view key, const Holder& holder, size_t thread);
  /// A reader got such a nil, and the key has not changed since.
  bool awaits_refill(std::string_view key);
  /// The read only completes the one before it on its connection.
  bool is_second_half(const Read& read) const {
    return config_.profile.second_read == Profile::SecondRead::completes &&
           read.kind == ReadKind::hget;
  }

  struct Screening {
    Verdict verdict;
    /// Unless it passes, which stage has turned it away.
    Counter cause = Counter::filter_rejections;
  };
  /// What can be said of a missing key without waiting.
  Screening screen(std::string_view key);
  void count_rejection(Counter cause, const Read& read, size_t thread);
  /// In shadow mode: counts what would have become of a miss.
  void shadow_miss(std::string_view key, const Read& read, size_t thread);
  /// Nothing if the backend's own reply to the miss is the right one.
  std::optional<std::string_view> absent_reply(const Read& read) const;
  /// Misses that pass the screen may go to the application without being noted.
  bool waves_misses_through() const { return waves_through_.load(std::memory_order_relaxed); }
  bool has_open_lease(std::string_view key);

  /// From here to `on_flush`, see rule_changes.cpp.
  struct Nil {
    bool unreachable = false;
    /// The backend has recorded it.
    bool claimed = false;
  };
  /// `caller` is about to get a nil that sends it to its database. The lock may be held.
  void note_nil(std::string_view key, const Read& read, Caller& caller, Nil nil);
  void note_fill_elsewhere(KeyDigest key);
  bool is_in_outage() const { return outage_.is_on(); }
  /// What is kept for the key since the backend is down; null if nothing.
  SharedRow kept_value(std::string_view key) { return outage_.find(key); }
  /// The reply from that value.
  std::optional<std::string> stand_in(std::string_view key, const Read& read);
  /// Keeps a value in the gateway if it answers a nil that was given since the backend is down.
  bool absorb_fill(std::string_view key, std::string_view value, std::optional<Millis> ttl,
                   Batch& writer);

  void on_change(std::string_view key, Change change, Batch& writer) {
    if (change == Change::deleted) return note_delete(key, writer);
    if (sees_every_store_ || stale_fills_.expects_fills() || followed_.may_hold(key)) {
      note_store(key, writer);
    }
  }
  /// Whether `on_change` might do anything for this key now.
  bool heeds_changes_of(std::string_view key) const;
  /// A write is on its way to a remote backend, so no store of the gateway's may follow it.
  void before_change(std::string_view key, Change change);
  void on_flush();

  /// Each is null unless the rule has that protection.
  IdFilter* filter() { return filter_.get(); }
  Confirmer* confirmer() { return confirmer_.get(); }
  Loader* loader() { return loader_.get(); }
  FeedListener* feed_listener() { return follower_.get(); }
  SharedLeases* shared() { return shared_.get(); }
  RowShape shape() const { return config_.load ? config_.load->shape : RowShape::string; }
  bool caps_misses() const { return config_.max_misses > 0 && !loader_; }

  /// `leases` and `admission` need the lock. Unlocking sets the timer for what they now hold.
  void lock() { mutex_.lock(); }
  void unlock();
  Leases& leases() { return leases_; }
  Admission& admission() { return admission_; }

 private:
  void add_filter();
  void add_loader();
  void add_warmer();
  void add_follower();
  bool owns(std::string_view key) const { return context_.owns(*this, key); }
  /// A nil sends an application that loads for itself to its database.
  bool rejection_saves_load(const Read& read) const { return config_.load || absent_reply(read); }
  uint64_t total(Counter counter) const;
  uint64_t hits() const;
  void sample(std::string_view key, size_t thread);
  void on_feed_attempt(bool gap);
  void after_sweep();
  void note_store(std::string_view key, Batch& batch);
  void note_own_store(std::string_view key);
  Leases::Fill note_value(std::string_view key, Batch& writer);
  void note_delete(std::string_view key, Batch& batch);
  void invalidate(std::string_view key, Batch& writer);
  void invalidate_all();
  void tick(Time time);

  const RuleConfig config_;
  // What the hit path reads comes first, on a cache line that is rarely written.
  Counters counters_;
  alignas(64) KeyMarks due_;
  const bool sees_every_store_;
  std::atomic<bool> waves_through_ = false;
  alignas(64) KeyMarks followed_;

  alignas(64) std::mutex mutex_;
  Leases leases_;
  Admission admission_;
  EarlyRefresh refresh_;
  Time next_tick_ = Time::max();

  const RuleContext context_;
  /// The stages reach the cache, the origin and the executors only through it.
  Tether tether_;
  std::unique_ptr<Shadow> shadow_;
  std::string absent_reply_;
  std::unique_ptr<SharedLeases> shared_;
  Eraser eraser_;
  alignas(64) StaleFills stale_fills_;
  Outage outage_;
  std::unique_ptr<IdFilter> filter_;
  std::unique_ptr<FilterSource> filter_source_;
  std::unique_ptr<Confirmer> confirmer_;
  std::unique_ptr<Loader> loader_;
  std::unique_ptr<Warmer> warmer_;
  std::unique_ptr<FeedFollower> follower_;
  mutable std::atomic<uint64_t> most_hits_ = 0;
  std::atomic<bool> feed_tried_ = false;
  /// What was cached before the feed began is gone, or the feed has failed.
  std::atomic<bool> feed_settled_ = false;
};

}  // namespace seawall::proxy
