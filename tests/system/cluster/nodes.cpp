#include "tests/system/cluster/nodes.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "loadtest/harness/remote_backend.h"
#include "wire/text.h"

namespace seawall::test {

using loadtest::says;
using std::to_string;

/// Generous, since a Redis replica that loses an election takes long to try again.
constexpr std::chrono::seconds patience{60};

Nodes::Nodes(std::string_view primaries, std::string_view replicas, Command directives)
    : directives_(std::move(directives)) {
  Command create{"create"};
  for (const char kind : primaries) {
    start(kind);
    create.push_back(address(size() - 1));
  }
  if (primaries.empty()) return;
  manage(create);
  for (size_t primary = 0; primary < replicas.size(); ++primary) {
    start(replicas[primary]);
    const std::string own_port = to_string(nodes_.back().port());
    for (size_t other = 0; other + 1 < size(); ++other) {
      run(other, {"CLUSTER", "MEET", "127.0.0.1", own_port, to_string(bus_ports_.back())});
    }
    await(size() - 1, {"CLUSTER", "REPLICATE", id(primary)}, "OK");
  }
  settle();
}

Server& Nodes::start(char kind, const Command& own_directives) {
  Command arguments{"--cluster-enabled",
                    "yes",
                    "--cluster-port",
                    to_string(bus_ports_.emplace_back(free_port())),
                    "--cluster-node-timeout",
                    "30000",
                    "--cluster-replica-validity-factor",
                    "0",
                    "--repl-diskless-sync-delay",
                    "0",
                    "--io-threads",
                    kind == 's' ? "2" : "1"};
  arguments.insert(arguments.end(), directives_.begin(), directives_.end());
  arguments.insert(arguments.end(), own_directives.begin(), own_directives.end());
  Server& node = nodes_.emplace_back(kind == 's' ? start_node(arguments) : start_redis(arguments));
  ids_.push_back(node.connect().run({"CLUSTER", "MYID"}).text);
  return node;
}

void Nodes::set_node_timeout(int milliseconds) {
  for (Server& node : nodes_) {
    if (!node.process().running()) continue;
    node.connect().run({"CONFIG", "SET", "cluster-node-timeout", to_string(milliseconds)});
  }
}

std::string Nodes::address(size_t index) const {
  return fmt::format("127.0.0.1:{}", nodes_.at(index).port());
}

std::string Nodes::manage(Command arguments) {
  arguments.insert(arguments.begin(), {"redis-cli", "--cluster"});
  arguments.emplace_back("--cluster-yes");
  const auto [exit_code, output] = run_to_end({.command = arguments});
  if (exit_code != 0) throw std::runtime_error("redis-cli failed:\n" + output);
  return output;
}

std::string Nodes::layout(size_t index) {
  constexpr size_t first_slot_field = 8;
  const std::string text = run(index, {"CLUSTER", "NODES"}).text;
  std::set<std::string> members;
  for (const std::string_view line : wire::split(text, "\n")) {
    const auto fields = wire::split(line, " ");
    members.insert(fmt::format("{} {} {}\n", fields.at(0), fields.at(3),
                               fmt::join(fields.begin() + first_slot_field, fields.end(), " ")));
  }
  return fmt::to_string(fmt::join(members, ""));
}

void Nodes::settle(std::vector<size_t> members) {
  if (members.empty()) {
    members.resize(size());
    std::iota(members.begin(), members.end(), 0);
  }
  const auto is_ready = [&](size_t index) {
    return says(nodes_[index], {"CLUSTER", "INFO"}, "cluster_state:ok") &&
           !says(nodes_[index], {"INFO", "replication"}, "master_link_status:down") &&
           layout(index) == layout(members.front());
  };
  if (!wait_until([&] { return std::all_of(members.begin(), members.end(), is_ready); },
                  patience)) {
    throw std::runtime_error("the cluster does not settle:\n" + logs());
  }
}

void Nodes::await(size_t index, const Command& command, std::string_view wanted) {
  if (!wait_until([&] { return says(nodes_.at(index), command, wanted); }, patience)) {
    throw std::runtime_error(fmt::format("node {} never says {}:\n{}", index, wanted, logs()));
  }
}

void Nodes::promote(size_t index, const Command& order) {
  constexpr std::chrono::seconds past_its_timeout{7};
  const auto takes_over = [&] {
    run(index, order);
    return wait_until([&] { return run(index, {"ROLE"})[0] == "master"; }, past_its_timeout);
  };
  if (!wait_until(takes_over, patience)) {
    throw std::runtime_error(fmt::format("node {} never takes over:\n{}", index, logs()));
  }
}

std::string Nodes::logs() const {
  std::string text;
  for (size_t index = 0; index < size(); ++index) {
    text += fmt::format("node {}:\n{}", index, nodes_[index].process().output());
  }
  return text;
}

Reply ClusterClient::run(const Command& command) {
  Reply reply = at(port_).run(command);
  const auto deadline = loadtest::Clock::now() + patience;
  while (reply.is_error() && loadtest::Clock::now() < deadline) {
    const bool asks = reply.text.starts_with("ASK ");
    if (!asks && !reply.text.starts_with("MOVED ")) break;
    Client& there = at(std::stoi(reply.text.substr(reply.text.rfind(':') + 1)));
    reply = asks ? there.pipeline({{"ASKING"}, command}).back() : there.run(command);
  }
  return reply;
}

}  // namespace seawall::test
