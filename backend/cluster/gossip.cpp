// What heartbeats tell: of their senders' roles and slots, and of third nodes.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

/// A heartbeat tells of a tenth of the nodes, or of this many, besides those that are news.
constexpr size_t least_gossip = 3;

}  // namespace

Message Machine::heartbeat(Type type, bool of_all) {
  Message message = header(type);
  message.hostname = me().hostname;
  const auto tell_of = [&](const Node& node) {
    message.gossip.push_back({node.id, node.address, flags_of(node, view_),
                              static_cast<uint32_t>(node.asked_at / 1000),
                              static_cast<uint32_t>(node.answered_at / 1000)});
  };
  std::vector<const Node*> others;
  others.reserve(view_.size());
  for (const auto& [id, node] : view_) {
    if (&node == &me() || node.in_handshake) continue;
    if (of_all || !node.is_working() || now_ < node.news_until) {
      tell_of(node);
    } else if (node.connected) {
      others.push_back(&node);
    }
  }
  for (size_t left = std::max(least_gossip, view_.size() / 10); left > 0 && !others.empty();
       --left) {
    tell_of(*std::exchange(others[random_() % others.size()], others.back()));
    others.pop_back();
  }
  return message;
}

void Machine::hear_heartbeat(LinkId id, Node& sender, const Message& message) {
  const bool never_fails_over = message.flags & node_flag::no_failover;
  if (sender.hostname != message.hostname || sender.never_fails_over != never_fails_over) {
    sender.hostname = message.hostname;
    sender.never_fails_over = never_fails_over;
    save(Actions::Save::soon);
  }
  message.primary ? hear_replica(sender, message) : hear_primary(sender, message);
  if (id == sender.outbound && message.type == Type::pong) {
    hear_answer(links_.at(id), sender, message);
  }
  if (message.paused && &sender == me().primary && handover_.ends_at != 0 && !handover_.offset) {
    handover_.offset = message.offset;
  }
  correct(id, sender, message);
  hear_gossip(&sender, message);
}

void Machine::hear_answer(Link& link, Node& sender, const Message& message) {
  const bool gave_me_up =
      me().is_voter() &&
      std::any_of(message.gossip.begin(), message.gossip.end(), [this](const Gossip& gossip) {
        return gossip.id == me().id && gossip.flags & node_flag::failed;
      });
  if (!gave_me_up) sender.confirmed_at = std::max(sender.confirmed_at, link.pinged_at);
  sender.asked_at = 0;
  sender.answered_at = now_;
  sender.connected = true;
  // A primary that is back stays failed for a while, so as not to cut an election short.
  if (sender.failed && (!sender.is_voter() || now_ > sender.failed_at + 2 * timeout())) {
    sender.failed = false;
    sender.news_until = now_ + timeout();
    note("{} is back", sender.id.text());
  }
}

void Machine::hear_gossip(const Node* sender, const Message& message) {
  if (!sender) {
    // A stranger's word is only a reason to ask.
    for (const Gossip& gossip : message.gossip) {
      if (!view_.find(gossip.id) && !banned_.contains(gossip.id) && !gossip.address.ip.empty()) {
        start_handshake(gossip.address, false);
      }
    }
    return;
  }
  for (const Gossip& gossip : message.gossip) {
    const bool in_trouble = gossip.flags & (node_flag::suspected | node_flag::failed);
    const bool answers_there = !in_trouble && !gossip.address.ip.empty() &&
                               !(gossip.flags & (node_flag::no_address | node_flag::handshake));
    Node* node = view_.find(gossip.id);
    if (!node) {
      if (!answers_there || banned_.contains(gossip.id) || view_.size() >= View::max_nodes)
        continue;
      node = &view_.add(gossip.id);
      node->address = gossip.address;
      node->is_replica = gossip.flags & node_flag::replica;
      save(Actions::Save::soon);
    } else if (node != &me() && !node->in_handshake) {
      if (in_trouble && sender->is_voter()) node->reports[sender->id] = now_;
      if (!in_trouble) node->reports.erase(sender->id);
      if (answers_there && node->suspected) move_to(*node, gossip.address);
    }
  }
}

void Machine::hear_primary(Node& sender, const Message& message) {
  if (sender.is_replica || message.config_epoch > sender.config_epoch) {
    if (std::exchange(sender.is_replica, false)) sender.promoted_at = now_;
    sender.primary = nullptr;
    sender.config_epoch = message.config_epoch;
    save(Actions::Save::soon);
  }
  weigh_claim(sender, message.config_epoch, message.slots);
  if (message.config_epoch == sender.config_epoch) {
    sender.disowned = sender.slots.without(message.slots);
  }
  // Claims need epochs that differ. Of two primaries with the same, the lower id takes a new one.
  if (!me().is_replica && message.config_epoch == me().config_epoch && me().id < sender.id) {
    me().config_epoch = ++view_.current_epoch;
    claim_changed();
  }
}

void Machine::hear_replica(Node& sender, const Message& message) {
  // Two links join each pair of nodes, so a message from before a promotion may come after it.
  if (sender.is_voter() && message.config_epoch < sender.config_epoch &&
      now_ < std::max(sender.promoted_at, resumed_at_) + timeout()) {
    return;
  }
  Node* primary = view_.find(*message.primary);
  if (primary && primary->in_handshake) primary = nullptr;
  if (!sender.is_replica) {
    // Its successor's claim may still be on its way, and its slots should not lie open meanwhile.
    if (primary && primary != &me() && sender.is_voter()) {
      hear_of_claim(*primary, message.config_epoch, message.slots);
    }
    view_.release_slots(sender);
    sender.is_replica = true;
    sender.deserves_replica = false;
    sender.no_votes_until = 0;
    save(Actions::Save::soon);
  }
  if (!primary || sender.primary == primary) return;
  sender.primary = primary;
  primary->deserves_replica = true;
  save(Actions::Save::soon);
}

/// A claim at second hand.
void Machine::hear_of_claim(Node& claimant, Epoch epoch, const SlotSet& slots) {
  if (epoch <= claimant.config_epoch) return;
  if (std::exchange(claimant.is_replica, false)) claimant.promoted_at = now_;
  claimant.primary = nullptr;
  claimant.config_epoch = epoch;
  view_.current_epoch = std::max(view_.current_epoch, epoch);
  save(Actions::Save::soon);
  weigh_claim(claimant, epoch, slots);
}

void Machine::weigh_claim(Node& claimant, Epoch epoch, const SlotSet& slots) {
  if (slots == claimant.slots) return;
  const Node& shard = view_.my_shard();
  size_t taken_from_shard = 0;
  slots.without(claimant.slots).for_each([&](Slot slot) {
    const Node* owner = view_.owner(slot);
    if (owner && owner->config_epoch >= epoch && !owner->disowned.has(slot)) return;
    taken_from_shard += owner == &shard;
    if (owner == &me()) {
      actions_.lost.push_back(slot);
      view_.migrating.erase(slot);
    }
    view_.assign(slot, &claimant);
    save(Actions::Save::soon);
  });
  if (taken_from_shard == 0 || shard.is_voter()) return;
  // Either it has replaced this shard's primary, or it has imported the last slot.
  if (taken_from_shard == slots.size() || setup_.config.allow_replica_migration) follow(claimant);
}

/// The nodes that have taken over some of what the message claims.
std::set<const Node*> Machine::newer_owners(const Message& message) const {
  std::set<const Node*> owners;
  const Node* shard = view_.find(message.primary.value_or(message.sender));
  if (shard && shard->slots == message.slots && shard->config_epoch <= message.config_epoch) {
    return owners;
  }
  const Node* last = nullptr;
  message.slots.for_each([&](Slot slot) {
    const Node* owner = view_.owner(slot);
    if (owner && owner != last && owner->config_epoch > message.config_epoch &&
        !owner->disowned.has(slot)) {
      owners.insert(last = owner);
    }
  });
  return owners;
}

// This goes ahead of the pong, which would renew the lease of a primary that has been replaced.
void Machine::correct(LinkId id, const Node& sender, const Message& message) {
  for (const Node* owner : newer_owners(message)) {
    if (owner == &sender) continue;
    Message update = header(Type::update);
    update.subject = owner->id;
    update.subject_epoch = owner->config_epoch;
    update.subject_slots = owner->slots.without(owner->disowned);
    send(id, std::move(update));
  }
}

}  // namespace seawall::backend::cluster
