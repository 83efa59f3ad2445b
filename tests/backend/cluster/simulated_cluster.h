#pragma once

#include <deque>

#include "backend/cluster/machine.h"
#include "tests/backend/simulated_network.h"

namespace seawall::backend::cluster {

/// Cluster machines with simulated links, disks and replication. The first `shards` start as the
/// primaries. A broken promise is noted in `violation`.
class SimulatedCluster {
 public:
  /// Over a connection: a message, or without one, its end.
  struct Packet {
    size_t connection = 0;
    std::shared_ptr<const Message> message;
  };

  SimulatedCluster(uint64_t seed, size_t shards, size_t replicas_each, Time node_timeout);

  /// Does what `redis-cli --cluster create` does, and says whether all came to agree.
  bool form();
  /// Unless it is `silent`, its peers see its connections end.
  void crash(size_t node, bool silent = false);
  void restart(size_t node);
  void order(size_t node, const std::function<void(Machine&)>& change);
  /// Also lets primaries take writes and replicas copy them, and checks the leases.
  void run_for(Time duration);
  bool run_until(const std::function<bool()>& done, Time limit);

  size_t size() const { return hosts_.size(); }
  const View& view(size_t node) const { return hosts_[node].machine->view(); }
  const NodeId& id(size_t node) const { return hosts_[node].id; }
  bool takes_writes(size_t node) const;
  /// Whether all running nodes are up and have one view, in which none of them is doubted.
  bool agrees() const;
  /// Every node's view and the log, for a test that fails.
  std::string describe() const;

  SimulatedNetwork<Packet> network;
  Time probe_period = 50;
  std::string violation;
  std::map<Epoch, size_t> winners;
  uint64_t messages = 0;
  /// Counted only if it is set.
  std::optional<uint64_t> bytes;

 private:
  struct Letter {
    Actions::Send send;
    uint64_t version;
  };
  struct Host {
    std::optional<Machine> machine;
    NodeId id;
    std::string disk;
    uint64_t version = 0;
    uint64_t needed_version = 0;
    uint64_t saved_version = 0;
    std::deque<Letter> letters;
    std::map<LinkId, size_t> connections;
    Time wake_at = 0;
    uint64_t offset = 0;
    Time followed_at = 0;
    std::optional<NodeId> primary;
    Epoch last_vote_sent = 0;
    /// By node: when the two could last talk.
    std::vector<Time> last_contact;
  };
  struct Connection {
    size_t dialer = 0;
    size_t acceptor = 0;
    /// On each side; the acceptor's is 0 until the first packet comes.
    LinkId outbound = 0;
    LinkId inbound = 0;
  };

  Time clock(size_t node) const { return network.clock(node) + 1'000'000; }
  size_t node_of(const Node& node) const { return node.address.port - 1; }
  void start(size_t node);
  void carry_out(size_t node, Actions actions);
  void note_role(size_t node);
  void write_disk(size_t node);
  void post_letters(size_t node);
  void hang_up(size_t node, LinkId link);
  void arrive(size_t from, size_t to, const Packet& packet);
  void probe(size_t node);

  size_t shards_;
  Time timeout_;
  std::vector<Host> hosts_;
  std::map<Epoch, size_t> votes_;
  std::vector<Connection> connections_;
  std::vector<std::tuple<Time, size_t, std::string>> log_;
};

}  // namespace seawall::backend::cluster
