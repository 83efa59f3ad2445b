#include "tests/backend/cluster/simulated_cluster.h"

#include "backend/cluster/nodes_text.h"
#include "wire/text.h"

namespace seawall::backend::cluster {
namespace {

constexpr const char* ip = "10.0.0.1";

Address address_of(size_t node) {
  const auto port = static_cast<uint16_t>(node + 1);
  return {ip, port, port};
}

}  // namespace

SimulatedCluster::SimulatedCluster(uint64_t seed, size_t shards, size_t replicas_each,
                                   Time node_timeout)
    : network(seed, shards * (replicas_each + 1)),
      shards_(shards),
      timeout_(node_timeout),
      hosts_(network.size()) {
  network.on_message = [this](size_t from, size_t to, Packet& packet) { arrive(from, to, packet); };
  for (size_t node = 0; node < size(); ++node) {
    hosts_[node].last_contact.resize(size());
    start(node);
  }
}

void SimulatedCluster::start(size_t node) {
  Host& host = hosts_[node];
  std::optional<View> saved;
  if (!host.disk.empty()) {
    const auto lines = wire::split(host.disk, "\n");
    saved.emplace(read_nodes_file(std::vector<std::string>(lines.begin(), lines.end())).take());
  }
  Setup setup{.address = address_of(node)};
  setup.address.ip.clear();
  setup.config.node_timeout = timeout_;
  host.machine.emplace(std::move(saved), setup, network.below(SIZE_MAX));
  host.id = view(node).me().id;
  host.disk = write_nodes_file(view(node));
  host.primary.reset();
  order(node, [](Machine&) {});
}

bool SimulatedCluster::form() {
  for (size_t node = 0; node < size(); ++node) {
    order(node, [&](Machine& machine) {
      std::ignore = machine.set_config_epoch(node + 1);
      SlotSet slots;
      for (size_t slot = node * slot_count / shards_;
           node < shards_ && slot < (node + 1) * slot_count / shards_; ++slot) {
        slots.add(slot);
      }
      machine.take_slots(slots);
      if (node > 0) std::ignore = machine.meet(address_of(0));
    });
  }
  if (!run_until([this] { return agrees(); }, 10 * timeout_)) return false;
  for (size_t node = shards_; node < size(); ++node) {
    order(node, [&](Machine& machine) {
      std::ignore = machine.replicate(*machine.view().find(id(node % shards_)));
    });
  }
  return run_until([this] { return agrees(); }, 10 * timeout_);
}

void SimulatedCluster::crash(size_t node, bool silent) {
  Host& host = hosts_[node];
  while (!silent && !host.connections.empty()) hang_up(node, host.connections.begin()->first);
  network.crash(node);
  host.machine.reset();
  host.connections.clear();
  host.letters.clear();
  host.saved_version = host.version;
  host.wake_at = host.followed_at = 0;
}

void SimulatedCluster::restart(size_t node) {
  network.restart(node);
  start(node);
}

void SimulatedCluster::order(size_t node, const std::function<void(Machine&)>& change) {
  Host& host = hosts_[node];
  host.machine->begin({clock(node), host.offset, host.followed_at});
  change(*host.machine);
  carry_out(node, host.machine->settle());
}

void SimulatedCluster::carry_out(size_t node, Actions actions) {
  Host& host = hosts_[node];
  for (std::string& event : actions.events)
    log_.emplace_back(network.now(), node, std::move(event));
  note_role(node);
  if (actions.save != Actions::Save::no && host.version++ == host.saved_version) write_disk(node);
  if (actions.save == Actions::Save::first) host.needed_version = host.version;
  for (const auto& [link, address] : actions.dials) {
    host.connections[link] = connections_.size();
    connections_.push_back({node, address.bus_port - size_t{1}, link});
  }
  for (Actions::Send& send : actions.sends) {
    host.letters.push_back({std::move(send), host.needed_version});
  }
  post_letters(node);
  for (const LinkId link : actions.closes) hang_up(node, link);
  if (host.wake_at != 0 && host.wake_at <= actions.wake_at) return;
  host.wake_at = actions.wake_at;
  network.after(node, host.wake_at - clock(node), [this, node = node] {
    if (hosts_[node].wake_at > clock(node) + 1) return;
    hosts_[node].wake_at = 0;
    order(node, [](Machine&) {});
  });
}

void SimulatedCluster::note_role(size_t node) {
  Host& host = hosts_[node];
  const Node& me = view(node).me();
  const auto primary = me.primary ? std::optional(me.primary->id) : std::nullopt;
  if (host.primary == primary) return;
  host.primary = primary;
  host.followed_at = 0;
  if (!primary && !winners.emplace(me.config_epoch, node).second) {
    violation = fmt::format("epoch {} has two winners", me.config_epoch);
  }
  if (!primary && votes_[me.config_epoch] <= shards_ / 2) {
    violation = fmt::format("epoch {} is won without a majority", me.config_epoch);
  }
}

void SimulatedCluster::write_disk(size_t node) {
  network.after(node, network.between(1, 10),
                [this, node, version = hosts_[node].version, text = write_nodes_file(view(node))] {
                  Host& host = hosts_[node];
                  host.disk = text;
                  host.saved_version = version;
                  if (host.version > version) write_disk(node);
                  post_letters(node);
                });
}

void SimulatedCluster::post_letters(size_t node) {
  Host& host = hosts_[node];
  for (; !host.letters.empty() && host.letters.front().version <= host.saved_version;
       host.letters.pop_front()) {
    const auto& [links, message] = host.letters.front().send;
    if (message->type == Message::Type::vote &&
        std::exchange(host.last_vote_sent, message->current_epoch) >= message->current_epoch) {
      violation = fmt::format("node {} votes again in epoch {}", node, message->current_epoch);
    }
    if (message->type == Message::Type::vote) ++votes_[message->current_epoch];
    messages += links.size();
    if (bytes) *bytes += links.size() * encode(*message).size();
    for (const LinkId link : links) {
      const auto found = host.connections.find(link);
      if (found == host.connections.end()) continue;
      const Connection& connection = connections_[found->second];
      network.send(node, connection.dialer + connection.acceptor - node, {found->second, message});
    }
  }
}

void SimulatedCluster::hang_up(size_t node, LinkId link) {
  const auto entry = hosts_[node].connections.extract(link);
  if (!entry) return;
  const Connection& connection = connections_[entry.mapped()];
  network.send(node, connection.dialer + connection.acceptor - node, {entry.mapped()});
}

void SimulatedCluster::arrive(size_t from, size_t to, const Packet& packet) {
  auto& open = hosts_[to].connections;
  order(to, [&](Machine& machine) {
    Connection& connection = connections_[packet.connection];
    LinkId& link = to == connection.dialer ? connection.outbound : connection.inbound;
    if (link == 0 && packet.message) open[link = machine.accept(ip, ip)] = packet.connection;
    const auto found = open.find(link);
    if (found == open.end() || found->second != packet.connection) {
      if (packet.message) network.send(to, from, {packet.connection});
    } else if (packet.message) {
      machine.receive(link, *packet.message);
    } else {
      open.erase(found);
      machine.link_lost(link);
    }
  });
}

bool SimulatedCluster::takes_writes(size_t node) const {
  const auto& machine = hosts_[node].machine;
  return machine && machine->view().me().is_voter() && machine->is_up() &&
         clock(node) < machine->lease_end() && !machine->holds_writes();
}

void SimulatedCluster::probe(size_t node) {
  Host& host = hosts_[node];
  for (size_t other = 0; other < size(); ++other) {
    if (network.reaches(node, other)) host.last_contact[other] = network.now();
  }
  if (const Node* primary = view(node).me().primary; primary && !primary->address_is_lost) {
    const size_t source = node_of(*primary);
    if (network.reaches(source, node) && network.reaches(node, source)) {
      host.offset = hosts_[source].offset;
      host.followed_at = clock(node);
    }
  }
  if (!takes_writes(node)) return;
  host.offset += network.below(2);
  // Its clock may be slow by a few percent.
  const Time since = network.now() - timeout_ * 21 / 20 - probe_period;
  const size_t near = std::count_if(view(node).begin(), view(node).end(), [&](const auto& entry) {
    return entry.second.is_voter() && host.last_contact[node_of(entry.second)] >= since;
  });
  if (near < view(node).quorum()) violation = fmt::format("node {} writes in a minority", node);
}

void SimulatedCluster::run_for(Time duration) {
  for (const Time end = network.now() + duration; network.now() < end;) {
    for (size_t node = 0; node < size(); ++node) {
      if (network.is_up(node)) probe(node);
    }
    network.run_for(probe_period);
  }
}

bool SimulatedCluster::run_until(const std::function<bool()>& done, Time limit) {
  for (const Time end = network.now() + limit; !done(); run_for(probe_period)) {
    if (network.now() >= end) return false;
  }
  return true;
}

bool SimulatedCluster::agrees() const {
  const auto primary_of = [](const Node& node) {
    return node.primary ? node.primary->id : NodeId();
  };
  for (size_t node = 0; node < size(); ++node) {
    if (!network.is_up(node)) continue;
    const Node& truth = view(node).me();
    if (!hosts_[node].machine->is_up() || (truth.primary && !truth.primary->is_voter()))
      return false;
    for (size_t other = 0; other < size(); ++other) {
      if (!network.is_up(other)) continue;
      const Node* seen = view(other).find(truth.id);
      if (!seen || !seen->is_working() || seen->slots != truth.slots ||
          primary_of(*seen) != primary_of(truth) ||
          (truth.is_voter() && seen->config_epoch != truth.config_epoch)) {
        return false;
      }
    }
  }
  return true;
}

std::string SimulatedCluster::describe() const {
  std::string text;
  for (const auto& [time, node, event] : log_)
    text += fmt::format("{} #{} {}\n", time, node, event);
  for (size_t node = 0; node < size(); ++node) {
    text += fmt::format("#{}\n{}", node, network.is_up(node) ? write_nodes_file(view(node)) : "");
  }
  return text;
}

}  // namespace seawall::backend::cluster
