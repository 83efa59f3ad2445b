#pragma once

#include <map>
#include <memory>
#include <shared_mutex>
#include <vector>

#include "proxy/guard/caller.h"
#include "proxy/guard/jitter.h"
#include "proxy/guard/rule.h"
#include "proxy/guard/rule_index.h"

namespace seawall::proxy {

using Origins = std::map<std::string, std::shared_ptr<Origin>>;

/// Which replies to a read the guard must review.
enum class Interest : uint8_t { none, misses, every_reply };

/// All rules at work. It knows nothing of sockets or of the store: it is told of reads, replies and
/// changes, on the event loop where they happen, and acts through a Cache. docs/guard.md explains
/// it.
///
/// The cache, the executors and the origins must outlive the rules that use them. To end: destroy
/// the feeds; `stop`; close the callers and stop the executors; destroy the origins, whose last
/// callbacks come here; and only then destroy the guard.
class Guard {
 public:
  using Rules = std::vector<std::shared_ptr<Rule>>;

  /// The rules of one file. It may be moved, but not copied, since the index points into it.
  struct Book {
    RuleIndex index{{}};
    /// In the order of the file, with null for a rule that is off.
    Rules rules;
    std::vector<RuleConfig> configs;
  };
  struct Succession {
    Book book;
    Rules incoming;
    Rules outgoing;
  };
  struct HotKey {
    std::string key;
    int db;
    uint64_t reads;
  };

  Guard(const Config& config, const Origins& origins, Cache& cache,
        std::span<Executor* const> loops, Executor& worker);

  /// Builds the filters and starts to warm.
  void start();
  void stop();
  bool is_ready() const;

  /// A reload, by one thread at a time. `plan` changes nothing: it keeps each rule whose settings
  /// and origin are the same, and makes the others. Stop the outgoing rules and their feeds;
  /// `adopt` while the event loops are paused; then start the incoming ones. An outgoing rule goes
  /// on serving the reads that it holds, until `free_retired` finds it idle.
  Succession plan(const Config& config, const Origins& origins);
  void adopt(Succession& next);
  /// Says whether any are left.
  bool free_retired();
  bool has_retired_rule_on(const Origin& origin) const;

  /// On an event loop. Null for a key under no rule, or under one that is off.
  Rule* rule_for(int db, std::string_view key) const {
    const size_t position = book_.index.find(db, key);
    return position == RuleIndex::none ? nullptr : book_.rules[position].get();
  }
  /// As `rule_for`, but also null under a rule in shadow mode.
  Rule* protector_of(int db, std::string_view key) const {
    Rule* const rule = rule_for(db, key);
    return rule && rule->config().is_on() ? rule : nullptr;
  }
  /// From any thread. In the order of the file, with null for a rule that is off.
  Rules rules() const;
  /// From any thread. The hottest first.
  std::vector<HotKey> hot_keys(size_t count) const;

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
  std::shared_ptr<Rule> make_rule(const RuleConfig& rule, const Config& config, Origin* origin,
                                  size_t serial);
  void hold(Caller& caller, const Read& read, std::span<const Found> found, ReplySlot& slot);

  Cache& cache_;
  const std::vector<Executor*> loops_;
  Executor& worker_;
  MarkTable followed_keys_{17};
  /// A hit that is taken for due goes through its rule's lock, so this is kept sparse.
  MarkTable due_keys_{16};
  NilLedger nils_;
  HotKeys hot_keys_;
  size_t next_serial_ = 0;
  Rules retired_;
  /// Event loops read the book without it, since they are paused while it changes.
  mutable std::shared_mutex book_mutex_;
  alignas(64) Book book_;
};

}  // namespace seawall::proxy
