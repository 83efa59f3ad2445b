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
#include "proxy/guard/rule_index.h"
#include "proxy/guard/warmer.h"

namespace seawall::proxy {

class Caller;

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
  const RuleIndex& index;
  /// The rule's place in the file.
  size_t position;
};

/// One rule at work: its stages, and the lock and the timer that the cache-aside ones share.
///
/// A miss that gets this far is about to cost a query, beside which one lock a rule is nothing.
/// Hits, writes of keys that no stage follows, and floods of misses do not take it. Locks are taken
/// in this order: the backend's or the feed's, the loader's, then rules by address. Thread-safe.
class Rule {
 public:
  Rule(const RuleConfig& config, const RuleContext& context);

  void start();
  void stop();
  /// Whether its feed has been tried, and the first build of its filter and warming have ended.
  bool is_ready() const;
  /// Each starts the work, or fails if the rule has no such protection.
  Status warm();
  Status rebuild();
  /// Its counters, and the state of its stages.
  std::vector<std::pair<std::string_view, uint64_t>> figures() const;

  const RuleConfig& config() const { return config_; }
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

  /// What can be said of a missing key without waiting.
  Verdict screen(std::string_view key);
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
  /// The reply from a value that was kept since the backend is down.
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
  void add_loader();
  void add_warmer();
  void add_follower();
  bool owns(std::string_view key) const;
  void sample(std::string_view key, size_t thread);
  void on_feed_attempt(bool gap);
  void after_sweep();
  void note_store(std::string_view key, Batch& writer);
  void note_own_store(std::string_view key);
  Leases::Fill note_value(std::string_view key, Batch& writer);
  void note_delete(std::string_view key, Batch& writer);
  void invalidate(std::string_view key, Batch& writer);
  void invalidate_all();
  void tick(Time time);

  // What the hit path reads comes first, on a cache line that is rarely written.
  const RuleConfig& config_;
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

  RuleContext context_;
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
  std::atomic<bool> feed_tried_ = false;
  /// What was cached before the feed began is gone, or the feed has failed.
  std::atomic<bool> feed_settled_ = false;
};

}  // namespace seawall::proxy
