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

  /// `launch` runs redis-server or its like. Each primary gets as many `replicas`. A majority of
  /// the `sentinels` is their quorum.
  explicit RemoteBackend(Shape shape, int replicas = 0, Launch launch = {{"redis-server"}},
                         int sentinels = 1);

  /// The gateway's `[backend]` table.
  std::string toml() const;
  /// The first primaries come first, and then each one's replicas.
  Server& node(size_t index) { return nodes_.at(index); }
  std::deque<Server>& nodes() { return nodes_; }
  std::deque<Server>& sentinels() { return sentinels_; }
  /// Starts a node that has no slots, and waits until the others know it.
  Server& add_cluster_node();

 private:
  Server& start_node(Command directives);
  void start_sentinels(int count);
  void form_cluster(int replicas);
  void await_replicas(int replicas);

  Shape shape_;
  Launch launch_;
  std::deque<Server> nodes_;
  std::deque<Server> sentinels_;
  bool formed_ = false;
};

/// Starts `program` as a sentinel, whose file has a free port and `directives`. It does not tilt,
/// which on a busy machine would hold up a failover for half a minute.
Server start_sentinel(const std::string& program, std::string_view directives);

/// Whether the text that `command` gives on `server` has `wanted` in it.
bool says(const Server& server, const Command& command, std::string_view wanted);

}  // namespace seawall::loadtest
