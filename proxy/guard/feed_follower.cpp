#include "proxy/guard/feed_follower.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration seen_within = 50ms;

}  // namespace

void FeedFollower::following(bool gap) {
  log::info("Rule {}: following the change feed", log::quoted(config_.match.text()));
  if (gap && filter_) filter_->note_gap();
  if (gap) hooks_.invalidate_all();
  hooks_.on_attempt(gap);
  if (gap) eraser_.sweep(Eraser::Pace::gradual);
  following_ = true;
}

void FeedFollower::lost(const std::string& why) {
  following_ = false;
  log::error("Rule {}: no change feed: {}", log::quoted(config_.match.text()), why);
  hooks_.on_attempt(false);
}

void FeedFollower::changed(std::span<const RowChange> changes, uint64_t serial) {
  changes_ += changes.size();
  const std::lock_guard lock(mutex_);
  const bool overflows = pending_changes_ + changes.size() > max_pending;
  if (overflows && !pending_.empty() && pending_.back().overflowed) {
    pending_.back().serial = serial;
  } else {
    pending_.push_back({.serial = serial, .arrived = worker_.now(), .overflowed = overflows});
  }
  Pending& pending = pending_.back();
  for (const RowChange& change : changes) {
    const bool names_row = change.kind != RowChange::Kind::everything;
    if (filter_ && names_row && change.kind != RowChange::Kind::deleted) filter_->add(change.id);
    pending.everything |= overflows || !names_row;
    if (!names_row || overflows) continue;
    pending.changes.push_back(change);
    ++pending_changes_;
  }
  if (!std::exchange(watching_, true)) watch_for_delay();
}

void FeedFollower::visible(uint64_t serial) {
  const std::lock_guard lock(mutex_);
  for (; !pending_.empty() && pending_.front().serial <= serial; pending_.pop_front()) {
    Pending& pending = pending_.front();
    if (filter_) update_filter(pending);
    invalidate(pending);
    if (pending.unseen) set_unseen(pending, false);
    pending_changes_ -= pending.changes.size();
    seen_ = pending.serial;
  }
}

/// A rebuild may have begun since the changes came, and listed the ids before it could see them.
void FeedFollower::update_filter(const Pending& pending) {
  for (const RowChange& change : pending.changes) {
    change.kind == RowChange::Kind::deleted ? filter_->set_aside(change.id)
                                            : filter_->add(change.id);
  }
  if (pending.everything) {
    filter_->note_gap();
    hooks_.rebuild_filter();
  }
  if (pending.current) filter_->confirm_current(*pending.current);
}

void FeedFollower::current(Time time) {
  if (!filter_) return;
  const std::lock_guard lock(mutex_);
  if (pending_.empty()) return filter_->confirm_current(time);
  pending_.back().current = time;
}

uint64_t FeedFollower::applied() const {
  const std::lock_guard lock(mutex_);
  if (eraser_.is_done_through(applying_.second)) {
    applied_ = std::exchange(applying_, {seen_, worker_.now()}).first;
  }
  return applied_;
}

bool FeedFollower::is_unseen(std::string_view key) const {
  if (!any_unseen_) return false;
  const std::lock_guard lock(unseen_mutex_);
  return unseen_everything_ > 0 || unseen_keys_.contains(hash_key(key));
}

void FeedFollower::watch_for_delay() {
  worker_.post_at(worker_.now() + seen_within, [this] {
    const std::lock_guard lock(mutex_);
    const Time now = worker_.now();
    for (Pending& pending : pending_) {
      if (pending.unseen) continue;
      if (now < pending.arrived + seen_within) return watch_for_delay();
      set_unseen(pending, true);
      invalidate(pending);
    }
    watching_ = false;
  });
}

void FeedFollower::set_unseen(Pending& pending, bool unseen) {
  const std::lock_guard lock(unseen_mutex_);
  pending.unseen = unseen;
  if (pending.everything) unseen ? ++unseen_everything_ : --unseen_everything_;
  for (const RowChange& change : pending.changes) {
    const KeyDigest key = hash_key(config_.match.key_of(change.id));
    if (unseen) {
      unseen_keys_.insert(key);
    } else {
      unseen_keys_.erase(unseen_keys_.find(key));
    }
  }
  any_unseen_ = unseen_everything_ > 0 || !unseen_keys_.empty();
}

void FeedFollower::invalidate(const Pending& pending) {
  if (pending.everything) {
    hooks_.invalidate_all();
    eraser_.sweep(Eraser::Pace::at_once);
  }
  for (const RowChange& change : pending.changes) {
    const std::string key = config_.match.key_of(change.id);
    if (!hooks_.owns(key)) continue;
    hooks_.invalidate(key);
    eraser_.erase(key, Eraser::Reason::outdated);
  }
}

}  // namespace seawall::proxy
