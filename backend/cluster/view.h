#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend/cluster/message.h"

namespace seawall::backend::cluster {

/// Milliseconds on a clock that does not jump, and is close to Unix time. 0 stands for never.
using Time = int64_t;
/// Names a connection of the bus, and is never used again. 0 stands for none.
using LinkId = uint64_t;

/// What one node knows of another, or of itself.
struct Node {
  /// Only the primaries that have slots vote, and only their suspicions count.
  bool is_voter() const { return owned > 0; }
  bool is_working() const { return !suspected && !failed; }

  NodeId id;
  Address address;
  std::string hostname;
  bool is_replica = false;
  /// Null also for a replica whose primary is not known yet.
  Node* primary = nullptr;
  bool never_fails_over = false;
  /// Of two claims to a slot, the one with the higher epoch holds.
  Epoch config_epoch = 0;
  /// These two change through `View::assign`.
  SlotSet slots;
  size_t owned = 0;

  // Nothing from here on outlasts a restart.
  /// Those of its slots that it no longer claims. They go to whoever does, at any epoch.
  SlotSet disowned;
  uint64_t offset = 0;
  /// It has not answered yet, so its id is made up.
  bool in_handshake = false;
  /// It may not know this node, so it is sent MEET in the place of PING.
  bool to_meet = false;
  /// Another node answers at its address.
  bool address_is_lost = false;
  /// It has been silent for the node timeout.
  bool suspected = false;
  /// Most voters have suspected it.
  bool failed = false;
  /// It has had a replica, or got its slots in a cluster that has replicas.
  bool deserves_replica = false;
  /// When each voter last said that it suspects this node.
  std::map<NodeId, Time> reports;

  LinkId outbound = 0;
  LinkId inbound = 0;
  bool connected = false;
  Time known_since = 0;
  Time next_dial = 0;
  /// Since when it owes an answer.
  Time asked_at = 0;
  Time answered_at = 0;
  Time heard_at = 0;
  /// When the last ping was sent that it answered without calling this node failed.
  Time confirmed_at = 0;
  Time failed_at = 0;
  Time promoted_at = 0;
  /// The replica that this node last voted for to replace it, and until when no other gets a vote.
  NodeId successor;
  Time no_votes_until = 0;
  Time orphaned_at = 0;
  /// Until then every heartbeat tells of it.
  Time news_until = 0;
};

/// The cluster as one node sees it: the members, who has which slot, and the epochs.
class View {
 public:
  static constexpr size_t max_nodes = 2048;

  explicit View(const NodeId& my_id) : me_(&add(my_id)) {}
  View(View&&) = default;

  Node& me() { return *me_; }
  const Node& me() const { return *me_; }
  /// The node whose data this one has: its primary, or else itself.
  const Node& my_shard() const { return me_->primary ? *me_->primary : *me_; }

  auto begin() { return nodes_.begin(); }
  auto end() { return nodes_.end(); }
  auto begin() const { return nodes_.begin(); }
  auto end() const { return nodes_.end(); }
  size_t size() const { return nodes_.size(); }
  Node* find(const NodeId& id);
  const Node* find(const NodeId& id) const;
  /// Gives the known node if there is one. A node stays at its address until it is removed.
  Node& add(const NodeId& id);
  void rename(Node& node, const NodeId& id);
  void remove(Node& node);

  Node* owner(Slot slot) const { return owners_[slot]; }
  /// To nobody if `node` is null.
  void assign(Slot slot, Node* node);
  void release_slots(Node& node);
  std::vector<const Node*> replicas_of(const Node& primary) const;
  size_t voters() const;
  size_t quorum() const { return voters() / 2 + 1; }

  /// The highest epoch that this node has heard of, and the last in which it has voted.
  Epoch current_epoch = 0;
  Epoch last_vote_epoch = 0;
  /// This node's slots that are leaving, with their targets; and those that are coming.
  std::map<Slot, Node*> migrating;
  std::map<Slot, Node*> importing;

 private:
  std::map<NodeId, Node> nodes_;
  std::vector<Node*> owners_ = std::vector<Node*>(slot_count);
  Node* me_;
};

/// A node's `node_flag`s.
uint16_t flags_of(const Node& node, const View& view);

}  // namespace seawall::backend::cluster
