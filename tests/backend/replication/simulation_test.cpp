#include <fmt/core.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "backend/replication/handshake.h"
#include "backend/replication/history.h"

// Servers that write, crash, lose links and change roles at random, with the real History, Backlog
// and Handshake between them. A server's data is the text of all the writes that it has applied.
namespace seawall::backend {
namespace {

struct Node;

/// A replica's connection, with the bytes that are on their way to it.
struct Link {
  Node* source;
  Handshake handshake;
  std::string in_flight;
  std::string arrived;
  std::string snapshot;
  std::optional<Backlog::Cursor> cursor;
  bool following = false;
};

struct Node {
  History history;
  std::string data;
  Node* primary = nullptr;
  std::optional<Link> link;
  std::string saved_data;
  std::optional<Position> saved_position;

  bool can_feed() const { return !primary || (link && link->following); }
};

class Simulation {
 public:
  explicit Simulation(uint64_t seed) : random_(seed) {}

  size_t resumed = 0;

  void run() {
    for (int step = 0; step < 300 && !testing::Test::HasFailure(); ++step) act(any());
    Node& last = any();
    promote(last);
    for (Node& node : nodes_) {
      if (&node != &last) repoint(node, last);
    }
    for (int round = 0; round < 200; ++round) {
      for (Node& node : nodes_) deliver(node);
    }
    for (const Node& node : nodes_) EXPECT_EQ(node.data, last.data);
  }

 private:
  Node& any() { return nodes_[random_() % nodes_.size()]; }

  void act(Node& node) {
    switch (random_() % 40) {
      case 0: promote(node); break;
      case 1: node.link.reset(); break;
      case 2: crash(node); break;
      case 3:
        node.saved_data = node.data;
        node.saved_position = node.history.position();
        break;
      case 4:
      case 5: repoint(node, any()); break;
      default: node.primary ? deliver(node) : write(node);
    }
    // The promise on which every partial resync rests.
    if (const auto at = node.history.position()) {
      EXPECT_EQ(seen_.try_emplace({at->id, at->offset}, node.data).first->second, node.data);
    }
  }

  void write(Node& node) {
    const std::string text = fmt::format("{};", ++writes_);
    node.data += text;
    if (node.history.is_kept()) node.history.backlog.append(text);
  }

  void drop_replicas(const Node& source) {
    for (Node& node : nodes_) {
      if (node.link && node.link->source == &source) node.link.reset();
    }
  }

  void promote(Node& node) {
    if (!std::exchange(node.primary, nullptr)) return;
    node.link.reset();
    drop_replicas(node);
    node.history.take_over();
  }

  static void repoint(Node& node, Node& primary) {
    if (&node == &primary) return;
    node.primary = &primary;
    node.link.reset();
  }

  void crash(Node& node) {
    node.link.reset();
    drop_replicas(node);
    node.data = node.saved_data;
    node.saved_position ? node.history.jump_to(*node.saved_position) : node.history.stop_keeping();
    if (node.saved_position && !node.primary) node.history.take_over();
  }

  void answer(Link& link) {
    History& history = link.source->history;
    const Handshake::Words words = link.handshake.request();
    link.cursor = history.cursor_for(words[1], std::stoll(words[2]) - 1);
    if (link.cursor) return void(link.in_flight += fmt::format("+CONTINUE {}\r\n", history.id()));
    if (!history.is_kept()) history.take_over();
    link.cursor = history.backlog.cursor_at(history.backlog.end());
    const std::string body = "=" + link.source->data;
    link.in_flight += fmt::format("\n+FULLRESYNC {} {}\r\n\n", history.id(), link.cursor->offset());
    link.in_flight += random_() % 2 == 0
                          ? fmt::format("${}\r\n{}", body.size(), body)
                          : fmt::format("$EOF:{0}\r\n{1}{0}", std::string(40, 'e'), body);
  }

  void deliver(Node& node) {
    if (!node.primary) return;
    if (!node.link) {
      node.link = Link{node.primary, Handshake({.position = node.history.position()}),
                       "+OK\r\n+OK\r\n-ERR no\r\n"};
    }
    Link& link = *node.link;
    if (link.cursor) link.in_flight += link.source->history.backlog.read(*link.cursor);
    const size_t size = random_() % 120;
    link.arrived += link.in_flight.substr(0, size);
    link.in_flight.erase(0, size);
    while (!link.following) {
      if (!shake_hands(node)) return;
    }
    const std::string whole = link.arrived.substr(0, link.arrived.rfind(';') + 1);
    link.arrived.erase(0, whole.size());
    node.data += whole;
    node.history.backlog.append(whole);
  }

  bool shake_hands(Node& node) {
    using enum Handshake::Step::Kind;
    Link& link = *node.link;
    const Result<Handshake::Step> step = link.handshake.take(link.arrived);
    if (!step.ok()) ADD_FAILURE() << step.message();
    if (!step.ok() || (step->kind == ask && !link.source->can_feed())) node.link.reset();
    if (!node.link || step->used == 0) return false;
    link.snapshot += step->bytes;
    link.arrived.erase(0, step->used);
    if (step->kind == ask) answer(link);
    if (step->kind != resumed && step->kind != snapshot_ended) return true;
    link.following = true;
    const Position position = link.handshake.position();
    const bool partial = step->kind == resumed;
    this->resumed += partial;
    if (!partial) node.data = link.snapshot.substr(1);
    if (!partial || position.id != node.history.id()) drop_replicas(node);
    partial ? node.history.continue_as(position.id) : node.history.jump_to(position);
    return true;
  }

  std::mt19937_64 random_;
  std::array<Node, 4> nodes_;
  std::map<std::pair<std::string, uint64_t>, std::string> seen_;
  uint64_t writes_ = 0;
};

TEST(ReplicationSimulation, CopiesNeverDifferAtOnePositionAndConverge) {
  size_t resumed = 0;
  for (uint64_t seed = 1; seed <= 1000; ++seed) {
    Simulation simulation(seed);
    simulation.run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
    resumed += simulation.resumed;
  }
  EXPECT_GT(resumed, 1000);
}

TEST(Backlog, KeepsWhatACursorHasYetToRead) {
  Backlog backlog;
  backlog.set_capacity(100'000);
  Backlog::Cursor cursor = *backlog.cursor_at(0);
  std::string written;
  while (written.size() < 1'000'000) {
    const std::string line = std::to_string(written.size()) + std::string(777, '.');
    backlog.append(line);
    written += line;
  }
  EXPECT_FALSE(backlog.cursor_at(0));
  EXPECT_TRUE(backlog.cursor_at(written.size() - 100'000));
  std::string read;
  while (cursor.offset() < backlog.end()) read += backlog.read(cursor);
  EXPECT_TRUE(read == written);
}

}  // namespace
}  // namespace seawall::backend
