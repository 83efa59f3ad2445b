#include "backend/cluster/view.h"

#include <utility>

namespace seawall::backend::cluster {

const Node* View::find(const NodeId& id) const {
  const auto found = nodes_.find(id);
  return found == nodes_.end() ? nullptr : &found->second;
}

Node* View::find(const NodeId& id) { return const_cast<Node*>(std::as_const(*this).find(id)); }

Node& View::add(const NodeId& id) {
  Node& node = nodes_[id];
  node.id = id;
  return node;
}

void View::rename(Node& node, const NodeId& id) {
  auto entry = nodes_.extract(node.id);
  entry.key() = entry.mapped().id = id;
  nodes_.insert(std::move(entry));
}

void View::remove(Node& node) {
  release_slots(node);
  const auto names_it = [&node](const auto& entry) { return entry.second == &node; };
  std::erase_if(migrating, names_it);
  std::erase_if(importing, names_it);
  for (auto& [id, other] : nodes_) {
    other.reports.erase(node.id);
    if (other.primary == &node) other.primary = nullptr;
  }
  nodes_.erase(nodes_.find(node.id));
}

void View::assign(Slot slot, Node* node) {
  if (Node* old = std::exchange(owners_[slot], node)) {
    old->slots.remove(slot);
    old->disowned.remove(slot);
    --old->owned;
  }
  if (!node) return;
  node->slots.add(slot);
  if (++node->owned > 1) return;
  node->deserves_replica |= std::any_of(nodes_.begin(), nodes_.end(),
                                        [](const auto& entry) { return entry.second.is_replica; });
}

void View::release_slots(Node& node) {
  node.slots.for_each([this](Slot slot) { assign(slot, nullptr); });
}

std::vector<const Node*> View::replicas_of(const Node& primary) const {
  std::vector<const Node*> replicas;
  for (const auto& [id, node] : nodes_) {
    if (node.primary == &primary) replicas.push_back(&node);
  }
  return replicas;
}

size_t View::voters() const {
  return std::count_if(nodes_.begin(), nodes_.end(),
                       [](const auto& entry) { return entry.second.is_voter(); });
}

uint16_t flags_of(const Node& node, const View& view) {
  using namespace node_flag;
  if (node.in_handshake) return handshake;
  return (node.is_replica ? replica : primary) | (&node == &view.me()) * myself |
         (node.failed ? failed : node.suspected * suspected) | node.address_is_lost * no_address |
         node.never_fails_over * no_failover;
}

}  // namespace seawall::backend::cluster
