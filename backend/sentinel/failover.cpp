#include "backend/sentinel/failover.h"

#include <algorithm>
#include <tuple>

#include "backend/sentinel/sentinel.h"

namespace seawall::backend::sentinel {
namespace {

using Progress = Node::Progress;

/// A replica that lost the primary this many times `down-after-milliseconds` before the sentinel
/// did is too far behind.
constexpr Millis tolerated_outages = 10;
/// How long a replica that is slow to tell its offset holds up the choice.
constexpr Millis report_wait = 1000;
constexpr Millis between_orders = 1000;

bool is_eligible(const Group& group, const Node& node) {
  if (node.is_primary() || node.is_down() || !node.report || node.report->priority == 0) {
    return false;
  }
  const Millis outage = group.now() - group.primary().down_since.value_or(group.now());
  return node.is_connected() &&
         node.report->link_down_for <= outage + tolerated_outages * group.options.down_after;
}

auto rank(const Node& node) {
  return std::tuple(!node.has_synced, node.report->priority, ~node.report->offset,
                    std::string_view(node.report->run_id));
}

}  // namespace

Node* best_replica(Group& group, bool only_fresh) {
  Node* best = nullptr;
  for (const auto& node : group.nodes()) {
    if (!is_eligible(group, *node) || (only_fresh && !node->is_fresh())) continue;
    if (!best || rank(*node) < rank(*best)) best = node.get();
  }
  return best;
}

Failover::Failover(Group& group, int64_t epoch, bool forced)
    : is_forced(forced), group_(group), epoch_(epoch), start_(group.now()) {
  group_.warn("+elected-leader", group_.primary());
  begin_choosing();
}

std::string_view Failover::state() const {
  constexpr std::array names{"select_slave", "wait_promotion", "reconf_slaves"};
  return names.at(static_cast<size_t>(step_));
}

bool Failover::advance() {
  if (step_ != Step::repointing && group_.due(start_ + group_.options.failover_timeout)) {
    group_.warn("-failover-abort-slave-timeout", group_.primary());
    group_.election.stand_back(start_);
    return false;
  }
  if (step_ == Step::choosing && !choose()) return false;
  if (step_ == Step::promoting) promote();
  return step_ != Step::repointing || repoint();
}

void Failover::begin_choosing() {
  step_ = Step::choosing;
  step_start_ = group_.now();
  group_.warn("+failover-state-select-slave", group_.primary());
  for (const auto& node : group_.nodes()) node->refresh();
  group_.stir();
}

bool Failover::choose() {
  const auto& nodes = group_.nodes();
  const bool has_all_reports = std::all_of(nodes.begin(), nodes.end(), [](const auto& node) {
    return node->is_primary() || node->is_down() || node->is_fresh();
  });
  if (!has_all_reports && !group_.due(step_start_ + report_wait)) return true;
  chosen_ = best_replica(group_, true);
  if (!chosen_) {
    if (best_replica(group_, false)) return true;
    group_.warn("-failover-abort-no-good-slave", group_.primary());
    group_.election.await_replica();
    return false;
  }
  group_.warn("+selected-slave", *chosen_);
  group_.note("+failover-state-send-slaveof-noone", *chosen_);
  chosen_->order_to_follow(nullptr);
  group_.note("+failover-state-wait-promotion", *chosen_);
  step_ = Step::promoting;
  return true;
}

void Failover::promote() {
  // No one has been told of it, so another can take its place in the same epoch.
  if (chosen_->is_down()) return begin_choosing();
  if (!chosen_->is_fresh()) return;
  if (!chosen_->report->is_primary) {
    if (group_.due(chosen_->ordered + between_orders)) chosen_->order_to_follow(nullptr);
    return;
  }
  group_.warn("+promoted-slave", *chosen_);
  group_.warn("+failover-state-reconf-slaves", group_.primary());
  step_ = Step::repointing;
  step_start_ = group_.now();
  group_.switch_to(*chosen_, epoch_, "leader");
}

bool Failover::repoint() {
  const bool timed_out = group_.due(step_start_ + group_.options.failover_timeout);
  int64_t under_way = 0;
  for (const auto& node : group_.nodes()) {
    follow_progress(*node);
    under_way += !node->is_down() &&
                 (node->progress == Progress::sent || node->progress == Progress::syncing);
  }
  bool all_done = true;
  for (const auto& node : group_.nodes()) {
    if (node->is_primary() || node->is_down() || node->progress == Progress::done) continue;
    all_done = false;
    // One that acts as a primary takes writes that will be lost, so it does not wait its turn.
    const bool may_go = timed_out || under_way < group_.options.parallel_syncs ||
                        (node->report && node->report->is_primary);
    if (node->progress != Progress::none || !node->is_connected() || !may_go) continue;
    node->order_to_follow(&group_.primary());
    node->progress = Progress::sent;
    ++under_way;
    group_.note(timed_out ? "+slave-reconf-sent-be" : "+slave-reconf-sent", *node);
  }
  if (!all_done && !timed_out && !group_.primary().is_down()) return true;
  if (timed_out) group_.warn("+failover-end-for-timeout", group_.primary());
  group_.warn("+failover-end", group_.primary());
  return false;
}

void Failover::follow_progress(Node& replica) {
  if (replica.progress == Progress::sent) {
    if (replica.follows_primary()) {
      replica.progress = Progress::syncing;
      group_.note("+slave-reconf-inprog", replica);
    } else if (group_.due(replica.ordered + group_.timings().replica_reconf_timeout)) {
      replica.progress = Progress::done;
      group_.note("-slave-reconf-sent-timeout", replica);
    }
  }
  if (replica.progress == Progress::syncing && replica.report->link_up) {
    replica.progress = Progress::done;
    group_.note("+slave-reconf-done", replica);
  }
}

}  // namespace seawall::backend::sentinel
