#pragma once

#include <map>
#include <memory>
#include <vector>

#include "proxy/guard/caller.h"
#include "proxy/guard/jitter.h"
#include "proxy/guard/rule.h"
#include "proxy/guard/rule_index.h"

namespace seawall::proxy {

using Origins = std::map<std::string, std::unique_ptr<Origin>>;

/// Which replies to a read the guard must review.
enum class Interest : uint8_t { none, misses, every_reply };

/// All rules at work. It knows nothing of sockets or of the store: it is told of reads, replies and
/// changes, on the event loop where they happen, and acts through a Cache. docs/guard.md explains
/// it.
///
/// Its arguments must outlive it. To end: destroy the feeds; `stop`; close the callers and stop the
/// executors; destroy the origins, whose last callbacks come here; and only then destroy the guard.
class Guard {
 public:
  Guard(const Config& config, const Origins& origins, Cache& cache,
        std::span<Executor* const> loops, Executor& worker);

  /// Builds the filters and starts to warm.
  void start();
  void stop();
  bool is_ready() const;

  /// Null for a key under no rule, or under one that is off.
  Rule* rule_for(int db, std::string_view key) const {
    const size_t position = index_.find(db, key);
    return position == RuleIndex::none ? nullptr : rules_[position].get();
  }
  /// In the order of the file, with null for a rule that is off.
  const std::vector<std::unique_ptr<Rule>>& rules() const { return rules_; }
  const HotKeys& hot_keys() const { return hot_keys_; }

  /// Comes before the backend runs a read of `key`.
  Interest interest(int db, std::string_view key, size_t thread) const {
    Rule* const rule = rule_for(db, key);
    if (!rule) return Interest::none;
    rule->count_read(key, thread);
    return rule->may_be_due(key) ? Interest::every_reply : Interest::misses;
  }
  /// Decides what becomes of a reply that was of interest.
  void review(Caller& caller, const Read& read, std::span<const Found> found, ReplySlot& slot);

  /// The TTL that a request should have instead of its own, if any.
  std::optional<TtlArgument> jitter(int db, TtlCommand command,
                                    std::span<const std::string_view> words) const;

  /// The backend may hold its locks.
  void on_change(int db, std::string_view key, Change change, Batch& writer) const {
    if (Rule* const rule = rule_for(db, key)) rule->on_change(key, change, writer);
  }
  /// Without `db`, of every database.
  void on_flush(std::optional<int> db);

 private:
  void hold(Caller& caller, const Read& read, std::span<const Found> found, ReplySlot& slot);

  RuleIndex index_;
  Cache& cache_;
  MarkTable followed_keys_{17};
  MarkTable due_keys_{13};
  NilLedger nils_;
  HotKeys hot_keys_;
  std::vector<std::unique_ptr<Rule>> rules_;
};

}  // namespace seawall::proxy
