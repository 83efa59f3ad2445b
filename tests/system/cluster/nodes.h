#pragma once

#include <deque>
#include <map>

#include "tests/support/servers.h"

namespace seawall::test {

/// A cluster of real processes, made by `redis-cli --cluster`. Its node timeout is so long that no
/// load makes a node fail.
class Nodes {
 public:
  /// A letter for each node: `s` for seawall-node, `r` for redis-server. Each of `replicas` follows
  /// the primary at the same place. With three primaries, "b", "c" and "a" are their keys in order.
  explicit Nodes(std::string_view primaries, std::string_view replicas = "",
                 Command directives = {});

  Server& operator[](size_t index) { return nodes_.at(index); }
  size_t size() const { return nodes_.size(); }
  /// Starts a node that knows no other.
  Server& start(char kind, const Command& own_directives = {});
  void set_node_timeout(int milliseconds);

  Reply run(size_t index, const Command& command) {
    return nodes_.at(index).connect().run(command);
  }
  const std::string& id(size_t index) const { return ids_.at(index); }
  std::string address(size_t index) const;
  uint16_t bus_port(size_t index) const { return bus_ports_.at(index); }
  /// The output of `redis-cli --cluster`, which must succeed.
  static std::string manage(Command arguments);

  /// A node's view: each member with its role, its primary and its slots.
  std::string layout(size_t index);
  /// Waits until these nodes, by default all, are up and have one layout, and their replicas
  /// follow.
  void settle(std::vector<size_t> members = {});
  /// Waits until the command's reply has `wanted` in it.
  void await(size_t index, const Command& command, std::string_view wanted);
  /// Gives a replica the order until it is a primary, since a slow machine may let one time out.
  void promote(size_t index, const Command& order);
  std::string logs() const;

 private:
  Command directives_;
  std::deque<Server> nodes_;
  std::vector<std::string> ids_;
  std::vector<uint16_t> bus_ports_;
};

/// Follows MOVED and ASK, and gives any other reply as it is.
class ClusterClient {
 public:
  explicit ClusterClient(uint16_t port) : port_(port) {}
  Reply run(const Command& command);

 private:
  Client& at(uint16_t port) { return clients_.try_emplace(port, port).first->second; }

  uint16_t port_;
  std::map<uint16_t, Client> clients_;
};

}  // namespace seawall::test
