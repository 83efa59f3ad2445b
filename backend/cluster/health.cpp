// Which nodes have failed, whether the cluster is up, and which primaries need a replica.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

constexpr Time endless = INT64_MAX / 2;
constexpr Time shortest_rejoin = 250;
constexpr Time longest_rejoin = 2000;
/// Long enough for the replicas of a replaced primary to come over by themselves.
constexpr Time orphan_wait = 5000;

}  // namespace

size_t Machine::count_reports(const Node& node) const {
  return std::count_if(node.reports.begin(), node.reports.end(), [this](const auto& report) {
    return now_ <= report.second + 2 * timeout() && view_.find(report.first)->is_voter();
  });
}

void Machine::watch(Node& node) {
  if (!node.suspected && node.asked_at != 0 &&
      due(std::max({node.asked_at, node.heard_at, resumed_at_}) + timeout())) {
    node.suspected = true;
    // Those who need to know do not wait for gossip: voters count the suspicions, and the suspect's
    // replicas compare their offsets.
    if (node.is_voter() && (me().is_voter() || &node == me().primary)) {
      send_to([&](const Node& other) { return other.is_voter() || other.primary == &node; },
              heartbeat(Type::pong));
    }
  }
  if (node.suspected && !node.failed && count_reports(node) + me().is_voter() >= view_.quorum()) {
    mark_failed(node, true);
  }
}

void Machine::mark_failed(Node& node, bool tell_all) {
  node.failed = true;
  node.failed_at = now_;
  note("{} at {}:{} has failed", node.id.text(), node.address.ip, node.address.port);
  if (!tell_all) return;
  Message message = header(Type::fail);
  message.subject = node.id;
  broadcast(std::move(message));
}

// A voter that answered a ping suspects this node no sooner than a node timeout after that ping was
// sent. So the lease runs from the latest time by which a majority has answered.
void Machine::judge_cluster() {
  std::vector<Time> confirmations;
  confirmations.reserve(view_.size());
  size_t served = 0;
  for (const auto& [id, node] : view_) {
    if (!node.is_voter()) continue;
    confirmations.push_back(&node == &me() ? endless : node.confirmed_at);
    served += node.failed ? 0 : node.owned;
  }
  const auto median = confirmations.begin() + std::ssize(confirmations) / 2;
  std::nth_element(confirmations.begin(), median, confirmations.end(), std::greater());
  lease_end_ = confirmations.empty() || *median == 0 ? 0 : *median + timeout();

  if (!due(lease_end_)) {
    if (!std::exchange(in_majority_, true) && std::exchange(was_away_, false)) {
      rejoin_at_ = now_ + std::clamp(timeout() / 2, shortest_rejoin, longest_rejoin);
    }
  } else if (lease_end_ == 0 || due(std::max(lease_end_, resumed_at_) + timeout() / 2)) {
    in_majority_ = false;
    was_away_ |= up_ && lease_end_ != 0;
  }
  const bool up = in_majority_ && (!me().is_voter() || due(rejoin_at_)) &&
                  (served == slot_count || !setup_.config.require_full_coverage);
  if (std::exchange(up_, up) != up) note("the cluster is {}", up ? "up" : "down");
}

// Of the replicas in the best-off shards, the one with the lowest id moves.
void Machine::adopt_orphan() {
  if (!me().primary || !up_ || !setup_.config.allow_replica_migration) return;
  std::vector<const Node*> followed;
  followed.reserve(view_.size());
  for (const auto& [id, node] : view_) {
    if (node.primary && node.is_working()) followed.push_back(node.primary);
  }
  std::sort(followed.begin(), followed.end());
  const auto replicas_of = [&](const Node* primary) {
    const auto [first, end] = std::equal_range(followed.begin(), followed.end(), primary);
    return end - first;
  };
  Node* orphan = nullptr;
  const Node* spare = nullptr;
  for (auto& [id, node] : view_) {
    if (!node.is_voter() || node.failed || !node.deserves_replica || replicas_of(&node) > 0) {
      node.orphaned_at = 0;
    } else if (node.orphaned_at == 0) {
      node.orphaned_at = now_;
    }
    if (!orphan && node.orphaned_at != 0 && due(node.orphaned_at + orphan_wait)) orphan = &node;
    if (node.primary && node.is_working() &&
        (!spare || replicas_of(node.primary) > replicas_of(spare->primary))) {
      spare = &node;
    }
  }
  if (orphan && spare == &me() && me().primary->is_working() &&
      replicas_of(me().primary) > setup_.config.migration_barrier) {
    note("{} has no replica left", orphan->id.text());
    follow(*orphan);
  }
}

}  // namespace seawall::backend::cluster
