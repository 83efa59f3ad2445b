#include "loadtest/harness/remote_backend.h"

#include <algorithm>

#include "loadtest/harness/failure.h"
#include "wire/commands/slot.h"

namespace seawall::loadtest {
namespace {

using std::to_string;

constexpr int node_timeout_ms = 1000;

void await(const Server& server, const Command& command, std::string_view wanted) {
  if (!wait_until([&] { return says(server, command, wanted); })) {
    throw failure("{} never says {}:\n{}", command[0], wanted, server.process().output());
  }
}

}  // namespace

bool says(const Server& server, const Command& command, std::string_view wanted) {
  try {
    return server.connect().run(command).str().find(wanted) != std::string::npos;
  } catch (const std::runtime_error&) {
    // A sentinel drops the clients of a node that it promotes.
    return false;
  }
}

Server start_sentinel(const std::string& program, std::string_view directives) {
  const uint16_t port = free_port();
  auto folder = std::make_unique<TempFolder>();
  const std::string file =
      folder->write("sentinel.conf", fmt::format("port {}\nbind 127.0.0.1\n{}", port, directives));
  Server server(Launch{{program, file, "--sentinel"}}, port, std::move(folder));
  server.connect().run({"SENTINEL", "DEBUG", "tilt-trigger", "600000", "tilt-period", "1"});
  return server;
}

RemoteBackend::RemoteBackend(Shape shape, int replicas, Launch launch, int sentinels)
    : shape_(shape), launch_(std::move(launch)) {
  if (shape == Shape::cluster) {
    form_cluster(replicas);
  } else {
    const std::string port = to_string(start_node({}).port());
    for (int left = replicas; left > 0; --left) start_node({"--replicaof", "127.0.0.1", port});
  }
  await_replicas(replicas);
  if (shape == Shape::sentinel) start_sentinels(sentinels);
}

Server& RemoteBackend::start_node(Command directives) {
  Launch launch = launch_;
  directives.insert(directives.end(), {"--repl-diskless-sync-delay", "0", "--repl-diskless-sync",
                                       "no", "--repl-ping-replica-period", "1"});
  launch.command.insert(launch.command.end(), directives.begin(), directives.end());
  return nodes_.emplace_back(start_redis_like(launch));
}

void RemoteBackend::await_replicas(int replicas) {
  for (size_t at = nodes_.size() / (replicas + 1); at < nodes_.size(); ++at) {
    await(nodes_[at], {"INFO", "replication"}, "master_link_status:up");
  }
}

void RemoteBackend::start_sentinels(int count) {
  const std::string directives = fmt::format(
      "sentinel monitor main 127.0.0.1 {} {}\nsentinel down-after-milliseconds main {}\n"
      "sentinel failover-timeout main 5000\n",
      nodes_[0].port(), count / 2 + 1, node_timeout_ms);
  for (int left = count; left > 0; --left) {
    sentinels_.push_back(start_sentinel(launch_.command[0], directives));
  }
  for (const Server& sentinel : sentinels_) {
    if (nodes_.size() > 1) await(sentinel, {"SENTINEL", "REPLICAS", "main"}, "link-status, ok");
    await(sentinel, {"SENTINEL", "CKQUORUM", "main"}, fmt::format("OK {} usable", count));
  }
}

Server& RemoteBackend::add_cluster_node() {
  const uint16_t bus_port = free_port();
  Server& added = start_node({"--cluster-enabled", "yes", "--cluster-port", to_string(bus_port),
                              "--cluster-node-timeout", to_string(node_timeout_ms),
                              "--cluster-require-full-coverage", "no"});
  added.connect().run({"CLUSTER", "SET-CONFIG-EPOCH", to_string(nodes_.size())});
  const std::string id = added.connect().run({"CLUSTER", "MYID"}).text;
  for (const Server& other : nodes_) {
    other.connect().run(
        {"CLUSTER", "MEET", "127.0.0.1", to_string(added.port()), to_string(bus_port)});
  }
  if (!formed_) return added;
  for (const Server& other : nodes_) await(other, {"CLUSTER", "NODES"}, id);
  await(added, {"CLUSTER", "INFO"}, "cluster_slots_ok:16384");
  await(added, {"CLUSTER", "INFO"}, "cluster_state:ok");
  return added;
}

void RemoteBackend::form_cluster(int replicas) {
  for (int node = 0; node < cluster_shards * (replicas + 1); ++node) add_cluster_node();
  for (int shard = 0; shard < cluster_shards; ++shard) {
    Client primary = nodes_[shard].connect();
    primary.run({"CLUSTER", "ADDSLOTSRANGE", to_string(shard * wire::slot_count / cluster_shards),
                 to_string((shard + 1) * wire::slot_count / cluster_shards - 1)});
    const std::string id = primary.run({"CLUSTER", "MYID"}).text;
    for (int replica = 0; replica < replicas; ++replica) {
      await(nodes_[cluster_shards + shard * replicas + replica], {"CLUSTER", "REPLICATE", id},
            "OK");
    }
  }
  for (const Server& node : nodes_) {
    await(node, {"CLUSTER", "INFO"}, "cluster_slots_ok:16384");
    await(node, {"CLUSTER", "INFO"}, "cluster_state:ok");
    for (size_t at = cluster_shards; at < nodes_.size(); ++at) {
      await(node, {"CLUSTER", "SLOTS"}, nodes_[at].connect().run({"CLUSTER", "MYID"}).text);
    }
  }
  formed_ = true;
}

std::string RemoteBackend::toml() const {
  return fmt::format("[backend]\nnodes = ['127.0.0.1:{}']\n{}\n",
                     (sentinels_.empty() ? nodes_ : sentinels_)[0].port(),
                     shape_ == Shape::standalone ? "kind = 'standalone'"
                     : shape_ == Shape::cluster  ? "kind = 'cluster'"
                                                 : "kind = 'sentinel'\nmaster = 'main'");
}

}  // namespace seawall::loadtest
