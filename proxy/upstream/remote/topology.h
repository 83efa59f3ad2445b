#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "proxy/config/config.h"

namespace seawall::proxy::remote {

/// One backend server. All threads share it.
struct Node {
  explicit Node(Address where) : address(std::move(where)) {}

  const Address address;
  /// As a replica, it has every write that was answered before this round of WriteMarks began.
  /// 0 while it must not be read from.
  std::atomic<uint32_t> passed = 0;
};
using NodePtr = std::shared_ptr<Node>;

/// Which server has which keys. A backend that is no cluster is one shard with one slot.
template <class Server>
struct BasicTopology {
  static constexpr uint16_t no_shard = UINT16_MAX;

  struct Shard {
    Server primary;
    std::vector<Server> replicas;
    uint16_t first_slot = 0;
    bool operator==(const Shard&) const = default;
  };

  /// In the order of their first slots.
  std::vector<Shard> shards;
  std::vector<uint16_t> shard_of_slot;
  /// Servers in no shard, which may yet be given a slot or a role.
  std::vector<Server> others;
  /// The shard for commands without a key: the first whose primary answers.
  size_t home = 0;

  bool operator==(const BasicTopology&) const = default;
};

using Layout = BasicTopology<Address>;
using Topology = BasicTopology<NodePtr>;

}  // namespace seawall::proxy::remote
