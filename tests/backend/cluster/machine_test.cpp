#include "backend/cluster/machine.h"

#include <gtest/gtest.h>

#include "backend/cluster/nodes_text.h"
#include "wire/text.h"

namespace seawall::backend::cluster {
namespace {

/// Well-formed messages that make no sense, from and about a few nodes.
class Babble {
 public:
  Babble(uint64_t seed, const NodeId& listener) : random_(seed), listener_(listener) {}

  size_t below(size_t bound) { return random_() % bound; }

  Message message() {
    Message made{.type = static_cast<Message::Type>(below(2) == 0 ? below(3) : below(9)),
                 .sender = id(),
                 .address = address(),
                 .current_epoch = below(50),
                 .config_epoch = below(50),
                 .slots = slots(),
                 .subject = id(),
                 .subject_epoch = below(50),
                 .subject_slots = slots()};
    made.manual = made.paused = below(2) == 0;
    if (const NodeId primary = id(); below(2) == 0 && primary != made.sender)
      made.primary = primary;
    while (below(3) > 0) made.gossip.push_back({id(), address(), static_cast<uint16_t>(below(16))});
    return made;
  }

  SlotSet slots() {
    SlotSet some;
    while (below(3) > 0) some.add(below(6));
    return some;
  }

 private:
  NodeId id() {
    NodeId made;
    made.digits.fill(static_cast<char>('0' + below(4)));
    return below(6) == 0 ? listener_ : made;
  }
  Address address() { return {"10.0.0.1", 1, static_cast<uint16_t>(below(3))}; }

  std::mt19937_64 random_;
  NodeId listener_;
};

TEST(ClusterMachine, KeepsAViewThatItCanLoadWhateverItIsTold) {
  size_t times_a_replica = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Machine machine(std::nullopt, {.config = {.node_timeout = 1000}}, seed);
    const View& view = machine.view();
    Babble babble(seed, view.me().id);
    machine.take_slots(babble.slots());
    Time now = 1'000'000;
    for (int step = 0; step < 300; ++step) {
      now += static_cast<Time>(babble.below(100));
      machine.begin({.now = now, .followed_at = now});
      if (machine.links().empty() || babble.below(4) == 0) machine.accept("10.0.0.1", "10.0.0.2");
      const LinkId link = std::next(machine.links().begin(),
                                    static_cast<long>(babble.below(machine.links().size())))
                              ->first;
      babble.below(20) == 0 ? machine.link_lost(link) : machine.receive(link, babble.message());
      machine.settle();
      for (const auto& [id, node] : view) {
        ASSERT_FALSE(node.is_replica ? node.is_voter() : node.primary != nullptr) << seed;
      }
    }
    times_a_replica += view.me().is_replica;
    const std::string text = write_nodes_file(view);
    const auto lines = wire::split(text, "\n");
    const auto loaded = read_nodes_file(std::vector<std::string>(lines.begin(), lines.end()));
    ASSERT_TRUE(loaded.ok()) << loaded.message() << "\n" << text;
  }
  EXPECT_GT(times_a_replica, 0);
}

}  // namespace
}  // namespace seawall::backend::cluster
