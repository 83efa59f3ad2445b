#include "tests/backend/sentinel/simulation.h"

#include <gtest/gtest.h>

#include <deque>
#include <numeric>

#include "backend/sentinel/directives.h"

namespace seawall::backend::sentinel {
namespace {

using wire::Kind;
using wire::Value;
using Type = Simulation::Packet::Type;

constexpr Millis replication_tick = 250;
constexpr Millis max_lag = 1000;
/// All have one address, and a machine's port tells which it is.
constexpr size_t first_port = 1000;
const std::string ip = "10.0.0.1";

Value text(std::string content) { return {.kind = Kind::bulk, .text = std::move(content)}; }
Value number(int64_t value) { return {.kind = Kind::integer, .integer = value}; }
Value list(std::vector<Value> items) { return {.kind = Kind::array, .items = std::move(items)}; }

}  // namespace

/// Packets are numbered in each direction. As on TCP, none is taken after one that was lost.
struct Simulation::Connection {
  size_t client;
  size_t server;
  SimulatedLink* link;
  std::array<uint64_t, 2> sent{};
  std::array<uint64_t, 2> received{};
  bool is_subscribed = false;
  bool is_reset = false;
};

class Simulation::SimulatedLink final : public Link {
 public:
  SimulatedLink(Simulation& simulation, size_t client, size_t server)
      : simulation_(simulation),
        connection_(std::make_shared<Connection>(Connection{client, server, this})) {
    auto& all = simulation.connections_[server];
    std::erase_if(all, [](const auto& other) { return !other->link; });
    all.push_back(connection_);
  }
  ~SimulatedLink() override { connection_->link = nullptr; }

  void ask(wire::Args words, Answer answer) override {
    answers.push_back(std::move(answer));
    simulation_.send(connection_, {.type = Type::request, .words = {words.begin(), words.end()}});
  }
  size_t unanswered() const override { return answers.size(); }
  std::string local_ip() override { return ip; }

  std::deque<Answer> answers;

 private:
  Simulation& simulation_;
  std::shared_ptr<Connection> connection_;
};

class Simulation::Machine final : public World {
 public:
  Machine(Simulation& simulation, size_t index, std::vector<Words> file)
      : simulation_(simulation), index_(index), file_(std::move(file)) {}

  void boot() {
    std::vector<GivenDirective> directives;
    directives.reserve(file_.size());
    for (const Words& words : file_) directives.push_back({words});
    sentinel.emplace(*this);
    sentinel->port = first_port + index_;
    sentinel->timings.tilt_period = 3000;
    ASSERT_TRUE(restore(*sentinel, directives).ok());
    sentinel->start();
  }

  Millis now() override { return simulation_.network.clock(index_); }
  void wake_at(Millis time) override {
    simulation_.network.after(index_, time - now(), [this, alarm = ++alarms_] {
      if (alarm == alarms_) sentinel->step();
    });
  }
  Millis random_below(Millis bound) override { return simulation_.network.between(0, bound - 1); }
  std::unique_ptr<Link> connect(const Address& address) override {
    return std::make_unique<SimulatedLink>(simulation_, index_, address.port - first_port);
  }
  std::optional<std::string> resolve(const std::string& /*name*/, bool /*wait*/) override {
    return std::nullopt;
  }
  Status save(const std::vector<Words>& directives) override {
    if (saves_fail) return Error("the disk is full");
    file_ = directives;
    return {};
  }
  void announce(std::string_view event, std::string_view /*text*/) override {
    simulation_.record(index_, event);
  }
  void run_script(Words /*command*/) override { ADD_FAILURE() << "no script is configured"; }

  std::optional<Sentinel> sentinel;
  bool saves_fail = false;

 private:
  Simulation& simulation_;
  size_t index_;
  std::vector<Words> file_;
  uint64_t alarms_ = 0;
};

Simulation::Simulation(uint64_t seed, size_t node_count, size_t sentinel_count, int64_t quorum)
    : network(seed, node_count + sentinel_count), nodes(node_count), connections_(network.size()) {
  network.on_message = [this](size_t, size_t, Packet& packet) { deliver(packet); };
  for (size_t node = 1; node < node_count; ++node) nodes[node].primary = 0;
  for (const size_t machine : sentinel_machines()) {
    machines_.push_back(std::make_unique<Machine>(
        *this, machine,
        std::vector<Words>{
            {"myid", fmt::format("{:020}{:020}", network.below(1000), machine)},
            {"monitor", "main", ip, std::to_string(first_port), std::to_string(quorum)},
            {"down-after-milliseconds", "main", std::to_string(down_after)},
            {"failover-timeout", "main", std::to_string(failover_timeout)}}));
  }
  for (size_t machine = 0; machine < network.size(); ++machine) {
    network.jump_clock(machine, network.between(0, 1'000'000));
    restart(machine);
    network.run_for(network.between(0, 100));
  }
  const auto all_have_met = [this] {
    return std::all_of(machines_.begin(), machines_.end(), [this](const auto& machine) {
      const Group& seen = machine->sentinel->groups().begin()->second;
      return seen.election.usable() == machines_.size() && seen.nodes().size() == nodes.size();
    });
  };
  EXPECT_TRUE(network.run_until(all_have_met, 5000, 100));
  network.run_for(100);
}

Simulation::~Simulation() = default;

void Simulation::crash(size_t machine, bool peers_are_told) {
  for (const auto& connection : connections_[machine]) {
    connection->is_reset = true;
    if (peers_are_told) send(connection, {Type::reset});
  }
  network.crash(machine);
  if (machine >= nodes.size()) machine_at(machine).sentinel.reset();
}

void Simulation::restart(size_t machine) {
  network.restart(machine);
  if (machine >= nodes.size()) return machine_at(machine).boot();
  nodes[machine].run_id = fmt::format("{:040}", network.below(1'000'000));
  nodes[machine].link_last_up = -1;
  replicate(machine);
}

void Simulation::fail_saves(size_t machine, bool fail) { machine_at(machine).saves_fail = fail; }

void Simulation::send(const std::shared_ptr<Connection>& connection, Packet packet) {
  const bool outward = packet.type == Type::request;
  packet.connection = connection;
  packet.number = connection->sent.at(outward)++;
  const auto [from, to] = outward ? std::pair(connection->client, connection->server)
                                  : std::pair(connection->server, connection->client);
  network.send(from, to, std::move(packet));
}

void Simulation::deliver(Packet& packet) {
  Connection& connection = *packet.connection;
  const bool outward = packet.type == Type::request;
  if (outward && connection.is_reset) return send(packet.connection, {Type::reset});
  if (packet.type != Type::reset && packet.number != connection.received.at(outward)) return;
  ++connection.received.at(outward);
  if (outward) {
    Value reply = connection.server < nodes.size()
                      ? answer_as_node(packet.connection, packet.words)
                      : answer_as_sentinel(connection.server, packet.words);
    return send(packet.connection, {.type = Type::reply, .value = std::move(reply)});
  }
  SimulatedLink* const link = connection.link;
  if (!link) return;
  if (packet.type == Type::reset) return std::function(link->on_lost)();
  const Link::Answer call = packet.type == Type::push ? link->on_message : link->answers.front();
  if (packet.type == Type::reply) link->answers.pop_front();
  call(packet.value);
}

Value Simulation::answer_as_node(const std::shared_ptr<Connection>& connection,
                                 const Words& words) {
  const size_t index = connection->server;
  const std::string_view command = words[0];
  if (command == "PING") return text("PONG");
  if (command == "INFO") return text(info_of(index));
  connection->is_subscribed |= command == "SUBSCRIBE";
  if (command == "SLAVEOF") {
    ModelNode& node = nodes[index];
    node.primary =
        words[1] == "NO" ? std::nullopt : std::optional(std::stoul(words[2]) - first_port);
    node.link_up = false;
    node.sync_start = node.link_last_up = network.now();
  }
  for (const auto& other : connections_[index]) {
    if (!other->link || other->is_reset || other == connection) continue;
    if (command == "PUBLISH" && other->is_subscribed) {
      send(other, {.type = Type::push, .value = list({{}, {}, text(words[2])})});
    } else if (command == "EXEC") {
      other->is_reset = true;
      send(other, {Type::reset});
    }
  }
  return {};
}

Value Simulation::answer_as_sentinel(size_t machine, const Words& words) {
  Sentinel& asked = sentinel(machine);
  if (words[0] == "PING") return text("PONG");
  if (words[0] == "PUBLISH") asked.hear(words[2]);
  if (words[0] != "SENTINEL") return {};
  if (words[1] == "MYID") return text(asked.id);
  const auto [is_down, vote] =
      asked.opinion(words[2], std::stol(words[3]), std::stol(words[4]), words[5]);
  return list({number(is_down), text(vote.leader.empty() ? "*" : vote.leader), number(vote.epoch)});
}

std::string Simulation::info_of(size_t node) const {
  const ModelNode& model = nodes[node];
  std::string info = "run_id:" + model.run_id;
  if (model.primary) {
    const Millis down_for = (network.now() - model.link_last_up) / 1000;
    return fmt::format(
        "{}\nrole:slave\nmaster_host:{}\nmaster_port:{}\n{}\nslave_repl_offset:{}\nslave_priority:{"
        "}",
        info, ip, first_port + *model.primary,
        model.link_up ? "master_link_status:up"
                      : fmt::format("master_link_down_since_seconds:{}",
                                    model.link_last_up < 0 ? -1 : down_for),
        model.offset, model.priority);
  }
  info += fmt::format("\nrole:master\nmaster_repl_offset:{}", model.offset);
  for (size_t other = 0; other < nodes.size(); ++other) {
    if (nodes[other].primary != node || !nodes[other].link_up) continue;
    info += fmt::format("\nslave{}:ip={},port={}", other, ip, first_port + other);
  }
  return info;
}

void Simulation::replicate(size_t node) {
  ModelNode& model = nodes[node];
  const Millis now = network.now();
  if (const auto primary = model.primary) {
    model.link_up = network.reaches(node, *primary) && network.reaches(*primary, node) &&
                    now >= model.sync_start + model.sync_time;
    if (model.link_up) {
      model.offset = nodes[*primary].offset;
      model.link_last_up = nodes[*primary].last_acknowledged = now;
    }
  } else if (now - model.last_acknowledged <= max_lag) {
    ++model.offset;
    model.last_write = now;
  }
  network.after(node, replication_tick, [this, node] { replicate(node); });
}

void Simulation::record(size_t machine, std::string_view event) {
  events.push_back({network.now(), machine, std::string(event)});
  if (event == "+elected-leader") {
    const int64_t epoch = group(machine).election.vote.epoch;
    EXPECT_TRUE(winners_.emplace(epoch, machine).second) << "two winners in epoch " << epoch;
  } else if (event == "+vote-for-leader") {
    const Vote& vote = group(machine).election.vote;
    EXPECT_TRUE(votes_.emplace(std::pair(machine, vote.epoch), vote.leader).second)
        << "two votes in epoch " << vote.epoch;
  } else if (event == "+switch-master") {
    const int64_t epoch = group(machine).config_epoch;
    EXPECT_EQ(primaries_.emplace(epoch, primary_of(machine)).first->second, primary_of(machine))
        << "two primaries in epoch " << epoch;
  }
}

std::vector<size_t> Simulation::sentinel_machines() const {
  std::vector<size_t> all(network.size() - nodes.size());
  std::iota(all.begin(), all.end(), nodes.size());
  return all;
}

Sentinel& Simulation::sentinel(size_t machine) const { return *machine_at(machine).sentinel; }

size_t Simulation::primary_of(size_t machine) const {
  return group(machine).primary().address.port - first_port;
}

std::optional<size_t> Simulation::agreed_primary() const {
  std::optional<size_t> agreed;
  for (const size_t machine : sentinel_machines()) {
    if (!network.is_up(machine)) continue;
    if (agreed && agreed != primary_of(machine)) return std::nullopt;
    agreed = primary_of(machine);
  }
  return agreed && network.is_up(*agreed) && !nodes[*agreed].primary ? agreed : std::nullopt;
}

bool Simulation::has_settled() const {
  const std::optional<size_t> primary = agreed_primary();
  for (size_t node = 0; primary && node < nodes.size(); ++node) {
    if (node == *primary || !network.is_up(node)) continue;
    if (nodes[node].primary != primary || !nodes[node].link_up) return false;
  }
  return primary.has_value();
}

size_t Simulation::count(std::string_view event, std::optional<size_t> machine) const {
  return std::count_if(events.begin(), events.end(), [&](const Event& each) {
    return each.name == event && machine.value_or(each.machine) == each.machine;
  });
}

}  // namespace seawall::backend::sentinel
