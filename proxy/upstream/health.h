#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proxy/origin/latencies.h"

namespace seawall::proxy {

struct NodeHealth {
  std::string address;
  size_t shard = 0;
  bool is_primary = true;
  bool up = false;
  /// How far a replica is behind its primary; empty while it does not follow that primary's log.
  std::optional<int64_t> lag_bytes;
  /// For how long it has lacked a write that its primary has.
  double lag_seconds = 0;
  /// Of the latest sample.
  double latency_seconds = 0;
};

/// What was last heard of the backend, some four times a second. No request pays for it.
struct BackendHealth {
  /// One shard that is down does not make a cluster useless.
  bool is_available() const {
    return std::any_of(nodes.begin(), nodes.end(),
                       [](const NodeHealth& node) { return node.is_primary && node.up; });
  }

  std::vector<NodeHealth> nodes;
  Latencies latency;
  /// What the embedded store holds.
  std::optional<size_t> store_bytes;
};

}  // namespace seawall::proxy
