#include "backend/sentinel/election.h"

#include <algorithm>

#include "backend/sentinel/sentinel.h"

namespace seawall::backend::sentinel {
namespace {

/// Time for one candidate to save its vote and be heard, before the next one stands.
constexpr Millis between_turns = 60;
constexpr Millis shortest_poll = 10;
/// Keeps sentinels that wait for the same time from coming back together.
constexpr Millis spread = 1000;

}  // namespace

std::optional<int64_t> Election::advance() {
  gather_opinions();
  if (!may_stand()) {
    ready_since_.reset();
  } else if (!ready_since_) {
    ready_since_ = group_.now();
  }
  if (ready_since_ && group_.due(*ready_since_ + turn())) {
    ready_since_.reset();
    not_before_ = group_.now() + spread;
    const Result<int64_t> epoch = open_epoch();
    if (epoch.ok()) standing_ = {*epoch, group_.now()};
    group_.stir();
  }
  if (!standing_) return std::nullopt;
  if (agreed_since && has_won()) return std::exchange(standing_, std::nullopt)->epoch;
  for (const auto& fellow : group_.fellows()) fellow->canvass(standing_->epoch);
  if (is_over()) concede();
  return std::nullopt;
}

void Election::gather_opinions() {
  const Node& primary = group_.primary();
  int64_t agreeing = primary.is_down();
  for (const auto& fellow : group_.fellows()) {
    if (!primary.down_since) {
      fellow->forget_opinion();
      continue;
    }
    // One that disagrees is likely to change its mind within moments, and less so as time goes on.
    const Millis soon = std::max((group_.now() - *primary.down_since) / 4, shortest_poll);
    const bool agrees = fellow->finds_primary_down();
    fellow->poll(std::min(group_.timings().ask_period, agrees ? for_ever : soon));
    agreeing += agrees;
  }
  if (!primary.is_down()) defeats_ = 0;
  if (agreed_since.has_value() == (agreeing >= group_.options.quorum)) return;
  if (agreed_since) {
    agreed_since.reset();
    group_.warn("-odown", primary);
  } else {
    agreed_since = group_.now();
    group_.warn("+odown", primary, fmt::format(" #quorum {}/{}", agreeing, group_.options.quorum));
  }
}

bool Election::may_stand() {
  if (!agreed_since || standing_ || group_.failover() || !group_.due(not_before_)) return false;
  if (group_.due(rivals_until_)) rivals_.clear();
  const auto answers = [this](const std::string& id) {
    const Fellow* rival = group_.find_fellow(id);
    return rival && rival->is_usable();
  };
  return usable() >= needed() && std::all_of(rivals_.begin(), rivals_.end(), answers) &&
         (group_.due(lacks_replica_until_) || best_replica(group_, false));
}

Millis Election::turn() const {
  const auto& fellows = group_.fellows();
  return between_turns * std::count_if(fellows.begin(), fellows.end(), [this](const auto& fellow) {
           return fellow->is_usable() && fellow->id < group_.sentinel.id;
         });
}

Result<int64_t> Election::open_epoch() {
  Sentinel& sentinel = group_.sentinel;
  const int64_t epoch = sentinel.current_epoch() + 1;
  sentinel.learn_epoch(epoch, group_);
  group_.warn("+try-failover", group_.primary());
  if (!cast(sentinel.id, epoch)) return Error("the vote cannot be saved");
  return epoch;
}

void Election::consider(std::string_view candidate, int64_t epoch) {
  group_.sentinel.learn_epoch(epoch, group_);
  const bool leads = group_.failover() && !group_.failover()->has_promoted();
  if (leads || epoch <= vote.epoch || epoch < group_.sentinel.current_epoch()) return;
  if (standing_) concede();
  if (cast(candidate, epoch)) stand_back(group_.now());
}

bool Election::cast(std::string_view candidate, int64_t epoch) {
  // A vote that a crash could make it forget is given to no one.
  vote = {"", epoch};
  if (!group_.sentinel.save().ok()) return false;
  vote.leader = candidate;
  group_.warn("+vote-for-leader", fmt::format("{} {}", candidate, epoch));
  return true;
}

size_t Election::majority() const { return (group_.fellows().size() + 1) / 2 + 1; }

size_t Election::needed() const { return std::max<size_t>(majority(), group_.options.quorum); }

size_t Election::usable() const {
  const auto& fellows = group_.fellows();
  return 1 + std::count_if(fellows.begin(), fellows.end(),
                           [](const auto& fellow) { return fellow->is_usable(); });
}

size_t Election::votes_for(std::string_view candidate) const {
  const auto& fellows = group_.fellows();
  return std::count_if(fellows.begin(), fellows.end(), [&](const auto& fellow) {
    return fellow->vote.epoch == standing_->epoch && fellow->vote.leader == candidate;
  });
}

bool Election::has_won() const {
  const std::string& own_id = group_.sentinel.id;
  const auto has_yielded = [&](const std::string& id) {
    const Fellow* rival = group_.find_fellow(id);
    return rival && rival->vote.epoch == standing_->epoch && rival->vote.leader == own_id;
  };
  return 1 + votes_for(own_id) >= needed() &&
         std::all_of(rivals_.begin(), rivals_.end(), has_yielded);
}

bool Election::is_over() {
  const Millis timeout =
      std::min(group_.timings().election_timeout, group_.options.failover_timeout);
  const auto& fellows = group_.fellows();
  // A silent sentinel could still decide a split vote, but is not waited for long.
  const bool is_split = std::any_of(fellows.begin(), fellows.end(), [this](const auto& fellow) {
    return fellow->vote.epoch >= standing_->epoch && fellow->vote.leader != group_.sentinel.id;
  });
  const Millis patience = std::min(timeout, is_split ? 2 * backoff() : for_ever);
  return !agreed_since || group_.due(standing_->start + patience) ||
         std::all_of(fellows.begin(), fellows.end(), [this](const auto& fellow) {
           return fellow->is_down() || fellow->has_answered(standing_->epoch);
         });
}

void Election::concede() {
  const auto [epoch, start] = *standing_;
  size_t unknown = 0;
  for (const auto& fellow : group_.fellows()) unknown += fellow->vote.epoch != epoch;
  not_before_ = group_.now() + group_.sentinel.world.random_below(backoff());
  ++defeats_;
  for (const auto& fellow : group_.fellows()) {
    const Vote& given = fellow->vote;
    if (given.epoch < epoch || given.leader == group_.sentinel.id) continue;
    group_.sentinel.learn_epoch(given.epoch, group_);
    const size_t votes = votes_for(given.leader);
    if (given.epoch > epoch || votes >= majority()) {
      stand_back(start);
    } else if (votes + unknown >= majority()) {
      rivals_.insert(given.leader);
      rivals_until_ = start + 2 * group_.options.failover_timeout;
    }
  }
  standing_.reset();
  group_.warn("-failover-abort-not-elected", group_.primary());
  group_.stir();
}

Millis Election::backoff() const {
  return std::min(between_turns << std::min(defeats_, 20), 2 * group_.options.failover_timeout);
}

void Election::stand_back(Millis start) {
  not_before_ =
      start + 2 * group_.options.failover_timeout + group_.sentinel.world.random_below(spread);
}

void Election::await_replica() {
  lacks_replica_until_ = group_.now() + 2 * (group_.options.failover_timeout + spread);
}

void Election::reset() {
  for (const auto& fellow : group_.fellows()) fellow->forget_opinion();
  agreed_since = ready_since_ = std::nullopt;
  standing_.reset();
  not_before_ = lacks_replica_until_ = rivals_until_ = -for_ever;
}

}  // namespace seawall::backend::sentinel
