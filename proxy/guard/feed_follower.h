#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_set>

#include "proxy/guard/eraser.h"
#include "proxy/guard/id_filter.h"
#include "proxy/origin/feed.h"

namespace seawall::proxy {

/// Applies a change feed to one rule.
///
/// A key is invalidated when SELECT sees its change, since only then does a load get the new row.
/// That takes a moment at most, unless a synchronous standby holds the commit back. Then the key is
/// invalidated at once as well, and is `unseen` meanwhile, so that what is stored there is capped.
class FeedFollower final : public FeedListener {
 public:
  /// With more changes than this waiting to be seen, the whole rule counts as changed.
  static constexpr size_t max_pending = 200'000;

  /// What the rule does, besides deleting keys. Any thread calls these.
  struct Hooks {
    std::function<bool(std::string_view key)> owns;
    std::function<void(std::string_view key)> invalidate;
    Task invalidate_all;
    Task rebuild_filter;
    /// The feed has started, or failed to. After a `gap`, a sweep is about to begin.
    std::function<void(bool gap)> on_attempt;
  };

  /// `filter` may be null.
  FeedFollower(const RuleConfig& config, Eraser& eraser, IdFilter* filter, Executor& worker,
               Hooks hooks)
      : config_(config),
        eraser_(eraser),
        filter_(filter),
        worker_(worker),
        hooks_(std::move(hooks)) {}

  bool is_unseen(std::string_view key) const;
  bool is_following() const { return following_; }
  uint64_t changes() const { return changes_; }

  void following(bool gap) override;
  void lost(const std::string& why) override;
  void changed(std::span<const RowChange> changes, uint64_t serial) override;
  void visible(uint64_t serial) override;
  void current(Time time) override;
  uint64_t applied() const override;

 private:
  struct Pending {
    uint64_t serial = 0;
    Time arrived;
    std::vector<RowChange> changes;
    bool everything = false;
    /// It stands for changes that there was no room for, and takes in the next such ones.
    bool overflowed = false;
    bool unseen = false;
    /// What the filter may vouch for once this is seen.
    std::optional<Time> current;
  };

  void update_filter(const Pending& pending);
  void watch_for_delay();
  void set_unseen(Pending& pending, bool unseen);
  void invalidate(const Pending& pending);

  const RuleConfig& config_;
  Eraser& eraser_;
  IdFilter* filter_;
  Executor& worker_;
  Hooks hooks_;
  std::atomic<bool> following_ = false;
  std::atomic<uint64_t> changes_ = 0;

  /// Taken before any lock of the rule.
  mutable std::mutex mutex_;
  std::deque<Pending> pending_;
  size_t pending_changes_ = 0;
  bool watching_ = false;
  uint64_t seen_ = 0;
  /// A serial that is applied once the eraser is done with what it owed at that time.
  mutable std::pair<uint64_t, Time> applying_;
  mutable uint64_t applied_ = 0;

  /// Taken after any other.
  mutable std::mutex unseen_mutex_;
  std::unordered_multiset<KeyDigest> unseen_keys_;
  size_t unseen_everything_ = 0;
  std::atomic<bool> any_unseen_ = false;
};

}  // namespace seawall::proxy
