#include "proxy/guard/caller.h"
#include "proxy/guard/replies.h"
#include "proxy/guard/rule.h"

/// What a Rule's stages are told of nils, stores and deletes.
namespace seawall::proxy {

void Rule::note_nil(std::string_view key, const Read& read, Caller& caller, Nil nil) {
  if (is_second_half(read)) return;
  const KeyDigest digest = hash_key(key);
  stale_fills_.on_nil(digest, read.reads_hash());
  if (nil.unreachable) return outage_.on_nil(digest);
  outage_.take_nil(digest);
  if (!shared_ || nil.claimed) return;
  caller.executor().post(tether_.tie([this, wish = SharedLeases::Wish{std::string(key), true}] {
    std::unique_lock locked(mutex_);
    const Duration overdue_after = leases_.overdue_after();
    locked.unlock();
    shared_->claim({&wish, 1}, overdue_after, [](const auto& /*claims*/) {});
  }));
}

void Rule::note_fill_elsewhere(KeyDigest key) {
  const std::lock_guard locked(*this);
  leases_.close(key, tether_.home().now());
  admission_.fill(key, tether_.home().now());
}

std::optional<std::string> Rule::stand_in(std::string_view key, const Read& read) {
  const SharedRow row = kept_value(key);
  return row ? std::optional(row_reply(read, *row, shape())) : std::nullopt;
}

/// The backend may be back by now, so the value is offered to it. If it is not taken, whatever the
/// backend still holds is older than a write that was answered with OK, and has to go.
bool Rule::absorb_fill(std::string_view key, std::string_view value, std::optional<Millis> ttl,
                       Batch& writer) {
  if (!outage_.take_nil(hash_key(key))) return false;
  const auto row =
      std::make_shared<const Fetched>(Fetched{{Row::Outcome::value, false, std::string(value)}});
  outage_.keep(key, row, std::min(ttl.value_or(Outage::kept_for), Outage::kept_for));
  TiedBatch tied(tether_, writer);
  note_value(key, tied);
  if (stale_fills_.on_kept_store(key) || (follower_ && follower_->is_unseen(key))) {
    ttl = std::min(ttl.value_or(doubtful_ttl), doubtful_ttl);
    outage_.keep(key, row, *ttl);
  }
  const std::string owned(key);
  Item item{owned, row->text, ttl, true, [this, owned, row] { return outage_.find(owned) == row; }};
  tether_.cache().store(config_.db, {std::move(item)},
                        [this, owned](const std::vector<bool>& stored) {
                          if (!stored[0]) eraser_.erase(owned, Eraser::Reason::doubtful);
                        });
  return true;
}

bool Rule::heeds_changes_of(std::string_view key) const {
  return sees_every_store_ || warmer_ || config_.delete_again > Millis::zero() || may_be_due(key) ||
         followed_.may_hold(key) || context_.nils.may_hold({config_.db, hash_key(key)});
}

void Rule::before_change(std::string_view key, Change change) {
  if (warmer_ && change == Change::deleted) warmer_->on_delete(key);
  if (may_be_due(key)) outage_.drop(hash_key(key));
  if (!followed_.may_hold(key)) return;
  if (loader_) return loader_->overtake(hash_key(key));
  if (change == Change::deleted) return;
  const std::lock_guard locked(mutex_);
  leases_.expect_store(hash_key(key), tether_.home().now());
}

void Rule::note_store(std::string_view key, Batch& batch) {
  if (shadow_) {
    if (filter_) filter_->add(config_.match.id_of(key));
    return shadow_->on_store(hash_key(key));
  }
  TiedBatch writer(tether_, batch);
  const Leases::Fill fill = note_value(key, writer);
  bool capped = stale_fills_.on_store(key, fill.repeated, writer);
  if (!capped && follower_ && follower_->is_unseen(key)) {
    stale_fills_.cap(key, writer);
    capped = true;
  }
  if (!followed_.may_hold(key) || (!capped && shared_)) return;
  if (!capped) return stale_fills_.on_good_store(hash_key(key));
  const std::lock_guard locked(mutex_);
  refresh_.forget(hash_key(key));
}

/// It answers no nil: the fills that are on their way are still to come.
void Rule::note_own_store(std::string_view key) {
  note_value(key, tether_.home());
  if (follower_ && follower_->is_unseen(key)) stale_fills_.cap(key, tether_.home());
}

Leases::Fill Rule::note_value(std::string_view key, Batch& writer) {
  if (filter_) filter_->add(config_.match.id_of(key));
  if (!followed_.may_hold(key)) return {};

  const KeyDigest digest = hash_key(key);
  if (loader_) loader_->overtake(digest);
  const std::lock_guard locked(*this);
  const Time now = tether_.home().now();
  const Leases::Fill fill = leases_.store(digest, now);
  admission_.fill(digest, now);
  if (fill.answers_nil && config_.refresh_early) {
    refresh_.follow(key, fill.busy, now);
  } else {
    refresh_.forget(digest);
  }
  if (!fill.needs_settling) return fill;
  writer.at_end([this, digest] {
    const std::lock_guard settling(mutex_);
    leases_.settle(digest);
  });
  return fill;
}

void Rule::note_delete(std::string_view key, Batch& batch) {
  if (shadow_) return;
  TiedBatch writer(tether_, batch);
  invalidate(key, writer);
  if (config_.delete_again > Millis::zero()) {
    eraser_.erase(key, Eraser::Reason::repeat, config_.delete_again);
  }
}

void Rule::invalidate(std::string_view key, Batch& writer) {
  before_change(key, Change::deleted);
  stale_fills_.on_delete(key, writer);
  if (!followed_.may_hold(key)) return;
  const std::lock_guard locked(mutex_);
  refresh_.forget(hash_key(key));
}

void Rule::invalidate_all() {
  if (stale_fills_.expects_fills()) context_.nils.add_flush(config_.db);
  on_flush();
}

void Rule::on_flush() {
  if (loader_) loader_->overtake_all();
  if (warmer_) warmer_->on_flush();
  outage_.clear();
  const std::lock_guard locked(mutex_);
  refresh_.forget_all();
}

}  // namespace seawall::proxy
