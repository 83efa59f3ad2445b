#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "proxy/guard/caller.h"
#include "proxy/guard/rule.h"
#include "wire/request.h"

namespace seawall::proxy {

/// A read under a rule that the backend's reply does not settle, on its way to an answer.
///
/// Each missing key is screened, and confirmed with the origin if it is suspect. Then read-through
/// keys are loaded. Last, all cache-aside keys are claimed at once, under the locks of all their
/// rules: the read either waits and takes no lease, or takes every lease and is answered. After any
/// wait it looks at the cache again first. With `shared`, a lease is then claimed in the backend
/// too, and the read asks until it gets one or finds the key filled.
/// Keys that were found keep the values that they had then.
///
/// It lives on its caller's thread. Only `wake`, `peek` and `deliver` come from others, and they
/// only post.
class HeldRead final : public Waiter,
                       public RowListener,
                       public std::enable_shared_from_this<HeldRead> {
 public:
  /// `rules` has the rule of each key, or null.
  HeldRead(Cache& cache, Caller& caller, const Read& read, std::span<const Found> found,
           std::span<Rule* const> rules);

  /// Answers through `slot`, at once if it can.
  void start(ReplySlot& slot);
  /// Each of these ends the read, and has its caller release it.
  void time_out();
  void abandon();
  /// Ends the wait of its cache-aside keys. The read lasts until any others are loaded.
  void end_with_nil();
  /// A later write of its connection is about to change this read-through key. The read must
  /// not see that, so only the origin can answer for the key now.
  void distrust_cache(KeyDigest key) { overwritten_.insert(key); }

  /// Whether one of the keys that it has yet to answer is `free`.
  bool awaits(const KeyTest& free) const;
  int db() const { return read_.db; }
  Backpressure::Place place() const { return place_; }
  Time deadline() const { return deadline_; }
  void extend_deadline(Time time) { deadline_ = time; }
  size_t size() const { return size_; }
  const std::vector<KeyDigest>& cache_aside_keys() const { return cache_aside_keys_; }
  const std::vector<KeyDigest>& read_through_keys() const { return read_through_keys_; }

  void wake() override;
  void peek() override;
  bool connection_holds_lease() const override { return caller_->holder().holds_lease(); }
  void deliver(size_t part, SharedRow row) override;

 private:
  enum class Step : uint8_t { hit, confirming, missing, loading, claiming, settled };

  /// One key of the read.
  struct Part {
    std::string_view key;
    Rule* rule;
    /// What the key's reply is, unless a later step replaces it.
    std::string reply;
    Step step;
    KeyDigest digest = 0;
    uint64_t store_seen = 0;
    bool looked_again = false;
    bool unreachable = false;
    /// Waiting for this key does not pay.
    bool futile = false;
    /// The rule may be retired meanwhile.
    Tether::Token keeps_rule;
    /// Stands for `reply` until the read is answered, since many keys and reads may share it.
    SharedRow row;
  };

  /// The read's standing in one cache-aside rule. Without a cap there is no ticket.
  struct Seat {
    Rule* rule;
    Admission::TicketPtr ticket;
    bool joined = false;
  };

  void screen(Part& part);
  void advance();
  void look_again();
  void look(const Read& read, std::function<void(std::span<const Found>)> done);
  void load(Part& part);
  void take_stand_ins();
  void take_row(Part& part, SharedRow row);
  bool take_last_value(Part& part);
  /// Without a `cause`, a load has found no row.
  void reject(Part& part, std::optional<Counter> cause);
  void overload(Part& part);
  /// Settles it with what another has loaded.
  void share(Part& part, std::string reply);
  static void settle(Part& part, std::string reply);
  static void settle(Part& part, SharedRow row);

  /// These are in held_read_claim.cpp.
  void claim();
  bool must_wait(Time now);
  bool must_queue(Time now);
  /// Unless the nils are `final`, shared leases have yet to be claimed.
  void take_leases(Time now, bool final);
  void give_nil(Part& part, bool claimed);
  bool has_claims() const;
  void claim_shared();
  void take_claims(const std::vector<Part*>& parts, const std::vector<SharedLeases::Claim>& claims);
  void leave_tickets(Time now);
  void stop_waiting();
  [[nodiscard]] std::vector<std::unique_lock<Rule>> lock_rules();

  void finish();
  void end();
  void refresh_hits();
  bool refreshes(const Part& part);
  std::string joined_reply();
  std::string take_reply(Part& part) const;
  const Part* failed_part() const;
  void count(const Part& part, Counter counter) const;
  Asker asker_for(const Part& part);

  Cache& cache_;
  std::shared_ptr<Caller> caller_;
  wire::OwnedRequest request_;
  Read read_;
  std::vector<Part> parts_;
  /// By the rules' addresses, which is the order of their locks.
  std::vector<Seat> seats_;
  std::vector<KeyDigest> cache_aside_keys_;
  std::vector<KeyDigest> read_through_keys_;
  /// Those of them that a later write has changed.
  std::set<KeyDigest> overwritten_;
  Time deadline_ = Time::max();
  size_t size_;
  Backpressure::Place place_ = 0;

  /// The slot until `start` returns, and the answer after that.
  ReplySlot* slot_ = nullptr;
  ReplySlot::Answer answer_;
  /// Rows, or a look at the cache, that are still to come.
  size_t awaited_ = 0;
  Rule* waiting_in_ = nullptr;
  bool should_look_again_ = false;
  /// The part whose lease it waits for, or last did.
  size_t waiting_for_ = 0;
  /// A claim of shared leases, or the pause before the next, is under way.
  bool claiming_ = false;
  bool peeking_ = false;
  /// A value came from the origin.
  bool loaded_ = false;
  bool ended_ = false;
};

}  // namespace seawall::proxy
