// What an operator can have the machine do, but for a failover.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

/// Time enough to tell every other node to forget it too.
constexpr Time ban_time = 60'000;

}  // namespace

Status Machine::meet(const Address& address) {
  if (view_.size() >= View::max_nodes) {
    return fail("ERR A cluster has at most {} nodes", View::max_nodes);
  }
  start_handshake(address, true);
  return {};
}

Status Machine::forget(const Node& node) {
  if (&node == &me()) return Error("ERR I tried hard but I can't forget myself...");
  if (&node == me().primary) return Error("ERR Can't forget my master!");
  banned_[node.id] = now_ + ban_time;
  remove(own(node));
  return {};
}

Status Machine::replicate(const Node& node) {
  if (&node == &me()) return Error("ERR Can't replicate myself");
  if (node.is_replica) return Error("ERR I can only replicate a master, not a replica.");
  if (&node != me().primary) follow(own(node));
  return {};
}

void Machine::take_slots(const SlotSet& slots) {
  slots.for_each([this](Slot slot) {
    view_.importing.erase(slot);
    view_.assign(slot, &me());
  });
  claim_changed();
}

void Machine::clear_slots(const SlotSet& slots) {
  slots.for_each([this](Slot slot) {
    view_.importing.erase(slot);
    view_.migrating.erase(slot);
    view_.assign(slot, nullptr);
  });
  claim_changed();
}

void Machine::mark_migrating(Slot slot, const Node* target) {
  view_.migrating.erase(slot);
  if (target) view_.migrating[slot] = &own(*target);
  save(Actions::Save::soon);
}

void Machine::mark_importing(Slot slot, const Node* source) {
  view_.importing.erase(slot);
  if (source) view_.importing[slot] = &own(*source);
  save(Actions::Save::soon);
}

void Machine::hand_over(Slot slot, const Node& node) {
  // A reshard tells every primary, and most have heard already. They need not wait for their disks.
  if (view_.owner(slot) == &node && &node != &me()) return;
  const bool was_mine = view_.owner(slot) == &me();
  view_.migrating.erase(slot);
  view_.assign(slot, &own(node));
  save(Actions::Save::soon);
  if (&node == &me()) {
    // The others take this claim over the old owner's only if its epoch is higher.
    if (view_.importing.erase(slot) > 0) bump_epoch();
    claim_changed();
  } else if (was_mine) {
    if (!me().is_voter() && setup_.config.allow_replica_migration) follow(own(node));
    claim_changed();
  }
}

bool Machine::bump_epoch() {
  const bool is_highest =
      me().config_epoch != 0 && me().config_epoch >= view_.current_epoch &&
      std::none_of(view_.begin(), view_.end(), [this](const auto& entry) {
        const Node& node = entry.second;
        return &node != &me() && !node.is_replica && node.config_epoch >= me().config_epoch;
      });
  if (is_highest) return false;
  me().config_epoch = ++view_.current_epoch;
  claim_changed();
  return true;
}

Status Machine::set_config_epoch(Epoch epoch) {
  if (view_.size() > 1) {
    return Error(
        "ERR The user can assign a config epoch only when the node does not know any other node.");
  }
  if (me().config_epoch != 0) return Error("ERR Node config epoch is already non-zero");
  me().config_epoch = epoch;
  view_.current_epoch = std::max(view_.current_epoch, epoch);
  claim_changed();
  return {};
}

void Machine::reset(bool hard) {
  for (auto next = view_.begin(); next != view_.end();) {
    if (Node& node = next++->second; &node != &me()) remove(node);
  }
  view_.release_slots(me());
  view_.migrating.clear();
  view_.importing.clear();
  me().is_replica = me().deserves_replica = was_away_ = false;
  banned_.clear();
  election_ = {};
  handover_ = {};
  pause_end_ = rejoin_at_ = 0;
  if (hard) {
    view_.current_epoch = view_.last_vote_epoch = me().config_epoch = 0;
    view_.rename(me(), random_id());
  }
  note("reset; this node is {}", me().id.text());
  claim_changed();
}

}  // namespace seawall::backend::cluster
