// The machine's connections. Each node dials every other and asks on that link; it answers on the
// link that the other has dialled.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

constexpr Time redial_pause = 100;
constexpr Time shortest_handshake = 1000;
/// With a long node timeout, this is what spreads gossip.
constexpr Time extra_ping_period = 1000;

}  // namespace

LinkId Machine::accept(std::string remote_ip, std::string local_ip) {
  links_[++last_link_] = {.opened_at = now_,
                          .inbound = true,
                          .heard_at = now_,
                          .remote_ip = std::move(remote_ip),
                          .local_ip = std::move(local_ip)};
  return last_link_;
}

void Machine::link_lost(LinkId id) {
  const auto link = links_.find(id);
  if (link == links_.end()) return;
  if (Node* node = link->second.node) {
    (link->second.inbound ? node->inbound : node->outbound) = 0;
    node->connected &= link->second.inbound;
  }
  links_.erase(link);
}

void Machine::close(LinkId id) {
  if (id == 0) return;
  link_lost(id);
  actions_.closes.push_back(id);
}

void Machine::remove(Node& node) {
  close(node.outbound);
  close(node.inbound);
  if (!node.in_handshake) save(Actions::Save::soon);
  view_.remove(node);
}

void Machine::tend_links() {
  const Time patience = std::max(timeout(), shortest_handshake);
  Node* stalest = nullptr;
  for (auto next = view_.begin(); next != view_.end();) {
    Node& node = next++->second;
    if (node.in_handshake && due(node.known_since + patience)) {
      remove(node);
    } else if (&node != &me()) {
      tend_link(node);
      const bool idle = node.connected && node.asked_at == 0;
      if (idle && (!stalest || node.answered_at < stalest->answered_at)) stalest = &node;
    }
  }
  if (!due(next_extra_ping_)) return;
  next_extra_ping_ = now_ + extra_ping_period;
  if (stalest) ping(*stalest);
  std::erase_if(banned_, [this](const auto& ban) { return ban.second <= now_; });
  for (auto next = links_.begin(); next != links_.end();) {
    const auto& [id, link] = *next++;
    if (!link.node && now_ > link.heard_at + 2 * patience) close(id);
  }
}

void Machine::tend_link(Node& node) {
  if (node.outbound != 0 && node.asked_at != 0) {
    // The connection may be what is wrong, so a new one gets its chance within the node timeout.
    const Time since = std::max(links_.at(node.outbound).pinged_at, resumed_at_);
    if (due(since + (node.connected ? timeout() / 2 + 1 : timeout()))) close(node.outbound);
  } else if (node.outbound != 0) {
    // Voters ask each other more often, which keeps their leases long and finds a hung one sooner.
    const Time period = timeout() / (node.is_voter() && me().is_voter() ? 4 : 2);
    if (due(node.answered_at + period)) ping(node);
  }
  if (node.outbound != 0) return;
  if (node.asked_at == 0) node.asked_at = now_;
  if (node.address_is_lost || !due(node.next_dial)) return;
  node.next_dial = now_ + redial_pause;
  node.outbound = ++last_link_;
  links_[node.outbound] = {.opened_at = now_, .node = &node};
  actions_.dials.emplace_back(node.outbound, node.address);
  ping(node);
}

void Machine::ping(Node& node) {
  if (node.asked_at == 0) node.asked_at = now_;
  links_.at(node.outbound).pinged_at = now_;
  due(now_ + timeout() / 2 + 1);
  send(node.outbound, node.to_meet ? heartbeat(Type::meet, true) : heartbeat(Type::ping));
}

void Machine::start_handshake(const Address& address, bool to_meet) {
  const bool under_way = std::any_of(view_.begin(), view_.end(), [&](const auto& entry) {
    return entry.second.in_handshake && entry.second.address == address;
  });
  if (under_way || view_.size() >= View::max_nodes) return;
  Node& node = view_.add(random_id());
  node.address = address;
  node.in_handshake = true;
  node.to_meet = to_meet;
  node.known_since = now_;
}

/// Null for a stranger. The link may be closed afterwards.
Node* Machine::identify(LinkId id, const Message& message) {
  const auto found = links_.find(id);
  if (found == links_.end()) return nullptr;
  Link& link = found->second;
  link.heard_at = now_;
  if (Node* node = link.node) {
    if (node->in_handshake) return end_handshake(*node, message);
    if (node->id == message.sender) return node;
    if (!link.inbound) {
      note("another node answers at the address of {}", node->id.text());
      node->address = {};
      node->address_is_lost = true;
      save(Actions::Save::soon);
    }
    close(id);
    return nullptr;
  }
  Node* sender = view_.find(message.sender);
  if (!sender || sender == &me() || sender->in_handshake) return nullptr;
  sender->to_meet = false;
  if (sender->inbound < id) {
    close(sender->inbound);
    sender->inbound = id;
    link.node = sender;
  }
  return sender;
}

Node* Machine::end_handshake(Node& node, const Message& message) {
  if (message.type != Type::pong) return nullptr;
  if (Node* known = view_.find(message.sender)) {
    if (known != &me() && known != &node && !known->connected) move_to(*known, node.address);
    remove(node);
    return nullptr;
  }
  view_.rename(node, message.sender);
  node.in_handshake = false;
  note("met {} at {}:{}", node.id.text(), node.address.ip, node.address.port);
  // A node that forgot all others in a crash would be a stranger to whom nobody says MEET.
  save(Actions::Save::first);
  // The newcomer hears of everyone, and everyone of the newcomer.
  node.news_until = now_ + extra_ping_period;
  to_announce_ = true;
  send(node.outbound, heartbeat(Type::pong, true));
  return &node;
}

void Machine::learn_addresses(const Link& link, Node* sender, const Message& message) {
  const bool meets = message.type == Type::meet;
  std::string& my_ip = me().address.ip;
  if (setup_.address.ip.empty() && (meets || my_ip.empty()) && my_ip != link.local_ip) {
    my_ip = link.local_ip;
    save(Actions::Save::soon);
  }
  Address address = message.address;
  if (address.ip.empty()) address.ip = link.remote_ip;
  if (sender) {
    move_to(*sender, address);
  } else if (meets && message.sender != me().id) {
    start_handshake(address, false);
  }
}

void Machine::move_to(Node& node, const Address& address) {
  if (node.address == address) return;
  if (node.address.ip != address.ip || node.address.bus_port != address.bus_port) {
    note("{} is now at {}:{}", node.id.text(), address.ip, address.port);
    close(node.outbound);
  }
  node.address = address;
  node.address_is_lost = false;
  save(Actions::Save::soon);
}

}  // namespace seawall::backend::cluster
