#pragma once

#include <unordered_map>
#include <vector>

#include "proxy/config/config.h"
#include "proxy/guard/fill_record.h"
#include "proxy/guard/key_marks.h"
#include "proxy/guard/waiter.h"

namespace seawall::proxy {

/// Single-flight for one rule: which nils are still unfilled, and who waits for them.
///
/// A lease is only the memory of a nil. Nobody owns it, since any connection may fill it, and
/// nobody is handed it: a waiter that is woken looks at the cache and asks again, and whoever first
/// finds the lease overdue renews it. The rule's lock guards every call.
class Leases {
 public:
  static constexpr size_t max_keys = 65'536;

  struct Fill {
    /// The store answers a nil.
    bool answers_nil = false;
    /// Several readers wanted the key.
    bool busy = false;
    /// `settle` must be called once the writer's batch has ended.
    bool needs_settling = false;
    /// The key was stored a moment ago, in a batch that has not ended.
    bool repeated = false;
  };

  Leases(const RuleConfig& config, KeyMarks& marks) : config_(config), marks_(marks) {}

  /// Whether `key` was stored since the reader last asked, and so perhaps after its miss. `seen` is
  /// the reader's note of that, and starts at 0.
  bool stored_since(KeyDigest key, uint64_t& seen) const;
  bool is_open(KeyDigest key) const;
  bool worth_waiting_for(KeyDigest key, Time now) const;
  /// `key` must be worth waiting for.
  void wait(KeyDigest key, Waiter& waiter, Time now);
  /// Wakes `waiter` if `key` is stored, and for no other reason.
  void watch(KeyDigest key, Waiter& waiter, Time now);
  /// Remembers a nil. `busy` says that the key is known to have many readers.
  void grant(KeyDigest key, const Holder& holder, Time now, bool busy = false);
  /// For a lease that was granted before it was known whose it would be.
  void add_holder(KeyDigest key, const Holder& holder);
  bool is_futile(KeyDigest key, Time now) const;

  Fill store(KeyDigest key, Time now);
  /// Wakes those who wait for a key that was stored.
  void settle(KeyDigest key);

  /// A store of this gateway's is on its way to a remote backend.
  void expect_store(KeyDigest key, Time now);
  /// The key was found filled, by a store that this gateway has not seen. If one is expected, that
  /// may be the first part of it, and the waiters stay until the writer's batch has ended.
  void close(KeyDigest key, Time now);

  void tick(Time now);
  /// Has one waiter of each key look for such a fill, if it is time.
  void peek(Time now);
  bool is_idle() const { return entries_.empty() && !samples_exhausted(); }
  /// Waiting is futile, and enough nils are being followed to see when it no longer is. Until the
  /// next tick, misses need not come here.
  bool samples_exhausted() const { return record_.is_futile() && sampled_; }
  const FillRecord& record() const { return record_; }
  Duration overdue_after() const;

 private:
  struct Entry {
    Entry(KeyMarks& marks, KeyDigest key) : mark(marks, key) {}
    bool has_readers() const { return !waiters.empty() || !watchers.empty(); }

    Mark mark;
    /// In `young_`, `old_` or `closed_`, since `aged_from`.
    Link in_age;
    Link in_contended;
    Time aged_from;
    Time first_nil;
    Time last_nil;
    Time last_release;
    Time store_expected_until;
    Time futile_from = Time::max();
    /// Nils that no store has answered. After a fill, those whose loads may still arrive.
    uint32_t nils = 0;
    bool open = false;
    bool busy = false;
    /// Further stores in the writer's batch are part of the same one.
    bool settling = false;
    bool store_answered = false;
    uint64_t store_serial = 0;
    std::vector<Holder> holders;
    LinkedList<Waiter, &Waiter::at_key> waiters;
    LinkedList<Waiter, &Waiter::at_key> watchers;
  };
  using AgeList = LinkedList<Entry, &Entry::in_age>;

  const Entry* find(KeyDigest key) const;
  Entry* find_or_add(KeyDigest key, Time now);
  static void move(Entry& entry, AgeList& list, Time now);
  void forget_older(AgeList& list, Duration age, Time now);
  void close(Entry& entry, Time now);
  void release_waiters(Entry& entry, Time now);
  bool is_futile(const Entry& entry, Time now) const;

  const RuleConfig& config_;
  KeyMarks& marks_;
  FillRecord record_;
  /// Open for less than `max_wait`; open for longer; and filled or only watched.
  AgeList young_;
  AgeList old_;
  AgeList closed_;
  LinkedList<Entry, &Entry::in_contended> contended_;
  std::unordered_map<KeyDigest, Entry> entries_;
  uint64_t stores_ = 0;
  Time next_peek_;
  bool sampled_ = false;
};

}  // namespace seawall::proxy
