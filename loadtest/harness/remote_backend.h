#pragma once

#include <deque>

#include "loadtest/harness/server.h"

namespace seawall::loadtest {

/// Redis servers in one of the shapes that the gateway can stand before, ready for use. Their
/// failure detectors are set to be quick.
class RemoteBackend {
 public:
  enum class Shape { standalone, sentinel, cluster };
  static constexpr int cluster_shards = 3;

  /// `launch` runs redis-server or its like. Each primary gets as many `replicas`.
  explicit RemoteBackend(Shape shape, int replicas = 0, Launch launch = {{"redis-server"}});

  /// The gateway's `[backend]` table.
  std::string toml() const;
  /// The first primaries come first, and then each one's replicas.
  Server& node(size_t index) { return nodes_.at(index); }
  std::deque<Server>& nodes() { return nodes_; }
  /// Starts a node that has no slots, and waits until the others know it.
  Server& add_cluster_node();

 private:
  Server& start_node(Command directives);
  void start_sentinel();
  void form_cluster(int replicas);
  void await_replicas(int replicas);

  Shape shape_;
  Launch launch_;
  std::deque<Server> nodes_;
  std::optional<Server> sentinel_;
  bool formed_ = false;
};

/// Whether the text that `command` gives on `server` has `wanted` in it.
bool says(const Server& server, const Command& command, std::string_view wanted);

}  // namespace seawall::loadtest
