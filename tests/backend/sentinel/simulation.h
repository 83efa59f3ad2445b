#pragma once

#include "backend/sentinel/sentinel.h"
#include "tests/backend/simulated_network.h"

namespace seawall::backend::sentinel {

/// Real Sentinels and modelled nodes on a simulated network, with one group that has node 0 for its
/// first primary. Machines 0 to `nodes` - 1 are the nodes, and the sentinels follow.
///
/// Throughout, it fails the test if an epoch has two winners or two primaries, or if a sentinel
/// gives two votes in one.
class Simulation {
 public:
  static constexpr Millis down_after = 1000;
  static constexpr Millis failover_timeout = 3000;

  /// It has `min-replicas-to-write 1`, and takes a write at every tick that allows.
  struct ModelNode {
    std::string run_id;
    std::optional<size_t> primary;
    int64_t priority = 100;
    int64_t offset = 0;
    /// A new link to the primary takes this long to come up.
    Millis sync_time = 0;
    Millis sync_start = 0;
    bool link_up = false;
    Millis link_last_up = -1;
    Millis last_acknowledged = 0;
    Millis last_write = 0;
  };

  struct Event {
    Millis time;
    size_t machine;
    std::string name;
  };

  struct Connection;
  struct Packet {
    enum class Type : uint8_t { request, reply, push, reset } type;
    std::shared_ptr<Connection> connection;
    uint64_t number;
    Words words;
    wire::Value value;
  };

  /// Returns once all have discovered each other.
  Simulation(uint64_t seed, size_t node_count, size_t sentinel_count, int64_t quorum);
  ~Simulation();

  /// The peers of a killed process are told; those of a machine that has lost power are not.
  void crash(size_t machine, bool peers_are_told);
  void restart(size_t machine);
  void fail_saves(size_t machine, bool fail);

  std::vector<size_t> sentinel_machines() const;
  Sentinel& sentinel(size_t machine) const;
  Group& group(size_t machine) const { return sentinel(machine).groups().begin()->second; }
  size_t primary_of(size_t machine) const;
  /// The node that all running sentinels name, if it is a primary.
  std::optional<size_t> agreed_primary() const;
  /// There is such a node, and all other running nodes follow it.
  bool has_settled() const;
  size_t count(std::string_view event, std::optional<size_t> machine = {}) const;

  SimulatedNetwork<Packet> network;
  std::vector<ModelNode> nodes;
  std::vector<Event> events;

 private:
  class Machine;
  class SimulatedLink;

  Machine& machine_at(size_t machine) const { return *machines_.at(machine - nodes.size()); }
  void send(const std::shared_ptr<Connection>& connection, Packet packet);
  void deliver(Packet& packet);
  wire::Value answer_as_node(const std::shared_ptr<Connection>& connection, const Words& words);
  wire::Value answer_as_sentinel(size_t machine, const Words& words);
  std::string info_of(size_t node) const;
  void replicate(size_t node);
  void record(size_t machine, std::string_view event);

  std::vector<std::unique_ptr<Machine>> machines_;
  /// By the machine that they lead to.
  std::vector<std::vector<std::shared_ptr<Connection>>> connections_;
  std::map<int64_t, size_t> winners_;
  std::map<int64_t, size_t> primaries_;
  std::map<std::pair<size_t, int64_t>, std::string> votes_;
};

}  // namespace seawall::backend::sentinel
