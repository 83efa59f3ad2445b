#include "tests/backend/sentinel/simulation.h"

#include <gtest/gtest.h>

namespace seawall::backend::sentinel {
namespace {

constexpr Millis minute = 60'000;

void for_each_seed(uint64_t count, const std::function<void(uint64_t)>& schedule) {
  for (uint64_t seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    schedule(seed);
  }
}

bool settles(Simulation& world, Millis limit = minute) {
  return world.network.run_until([&] { return world.has_settled(); }, limit, 50);
}

void do_harm(Simulation& world) {
  auto& network = world.network;
  const size_t victim = network.below(network.size());
  const size_t primary = world.agreed_primary().value_or(network.below(world.nodes.size()));
  switch (network.below(10)) {
    case 0: return world.crash(primary, network.chance(50));
    case 1: return network.is_up(victim) ? world.crash(victim, network.chance(50)) : void();
    case 2: return network.partition({primary, victim, network.below(network.size())});
    case 3: return network.cut(victim, network.below(network.size()));
    case 4: return network.heal();
    case 5: return network.freeze(network.chance(50) ? primary : victim, network.between(1, 3000));
    case 6: return network.jump_clock(victim, network.between(1, 4000));
    case 7: return network.set_drift(victim, network.between(-200, 200));
    case 8: return victim < world.nodes.size() ? void() : world.fail_saves(victim, true);
    default:
      for (size_t machine = 0; machine < network.size(); ++machine) {
        if (!network.is_up(machine)) world.restart(machine);
      }
  }
}

void mend(Simulation& world) {
  world.network.heal();
  world.network.loss_percent = 0;
  for (const size_t machine : world.sentinel_machines()) world.fail_saves(machine, false);
  for (size_t machine = 0; machine < world.network.size(); ++machine) {
    if (!world.network.is_up(machine)) world.restart(machine);
  }
}

TEST(SentinelSimulation, AllAgreeAfterAnyRunOfFaults) {
  size_t failovers = 0;
  size_t lost_elections = 0;
  for_each_seed(2000, [&](uint64_t seed) {
    Simulation world(seed, 2 + seed % 2, 3 + seed / 2 % 3, 1 + seed / 6 % 3);
    world.network.max_latency = world.network.chance(50) ? 5 : 150;
    world.network.loss_percent = world.network.chance(50) ? 0 : 3;
    world.crash(0, world.network.chance(50));
    for (int fault = 0; fault < 10; ++fault) {
      world.network.run_for(world.network.between(0, 1200));
      do_harm(world);
    }
    mend(world);
    EXPECT_TRUE(settles(world));
    failovers += world.count("+promoted-slave");
    lost_elections += world.count("-failover-abort-not-elected");
  });
  // Schedules that stopped reaching these would show nothing.
  EXPECT_GT(failovers, 1000);
  EXPECT_GT(lost_elections, 200);
}

TEST(SentinelSimulation, ARestartedVoterKeepsItsVote) {
  for_each_seed(300, [](uint64_t seed) {
    Simulation world(seed, 3, 3, 1);
    world.network.max_latency = 200;
    world.crash(0, true);
    for (size_t seen = 0; world.network.now() < 8000; world.network.run_for(1)) {
      for (; seen < world.events.size(); ++seen) {
        const size_t voter = world.events[seen].machine;
        if (world.events[seen].name != "+vote-for-leader" || world.network.chance(50)) continue;
        world.crash(voter, true);
        world.restart(voter);
      }
    }
    EXPECT_GT(world.count("+vote-for-leader"), 0);
    EXPECT_TRUE(settles(world));
  });
}

TEST(SentinelSimulation, AMinorityFailsNothingOver) {
  for_each_seed(200, [](uint64_t seed) {
    Simulation world(seed, 3, 5, 1 + seed % 2);
    world.network.partition({2, 3, 4});
    world.network.run_for(10'000);
    EXPECT_GT(world.count("+odown"), 0);
    world.network.heal();
    EXPECT_TRUE(settles(world));
    EXPECT_EQ(world.count("+promoted-slave"), 0);
  });
}

TEST(SentinelSimulation, APrimaryInTheMinorityStopsTakingWritesAndComesBackAsAReplica) {
  for_each_seed(200, [](uint64_t seed) {
    Simulation world(seed, 3, 5, 2);
    world.network.partition({0, 3, 4});
    const Millis parted = world.network.now();
    world.network.run_for(6000);
    const size_t successor = world.primary_of(5);
    ASSERT_NE(successor, 0);
    EXPECT_EQ(world.primary_of(3), 0);
    EXPECT_LE(world.nodes[0].last_write, parted + 1000);
    EXPECT_GT(world.nodes[successor].last_write, parted + 5000);
    world.network.heal();
    EXPECT_TRUE(settles(world));
    EXPECT_EQ(world.nodes[0].primary, successor);
  });
}

TEST(SentinelSimulation, AFailoverTakesLittleMoreThanDownAfter) {
  for_each_seed(2000, [](uint64_t seed) {
    Simulation world(seed, 3, seed % 2 ? 3 : 5, 2);
    world.network.run_for(world.network.between(0, 1000));
    const bool peers_are_told = world.network.chance(50);
    // A sentinel often shares the primary's machine.
    if (world.network.chance(50)) world.crash(3, peers_are_told);
    world.crash(0, peers_are_told);
    world.network.run_for(Simulation::down_after - 10);
    EXPECT_EQ(world.count("+odown"), 0);
    EXPECT_TRUE(world.network.run_until([&] { return world.agreed_primary().has_value(); }, 500));
    EXPECT_EQ(world.count("+promoted-slave"), 1);
  });
}

size_t successor(const std::function<void(std::vector<Simulation::ModelNode>&)>& arrange) {
  Simulation world(1, 4, 3, 2);
  world.crash(0, true);
  // The last moment at which a report from before the election would miss it.
  world.network.run_for(Simulation::down_after - 1);
  for (size_t node = 1; node < 4; ++node) {
    world.nodes[node].offset = 50;
    world.nodes[node].run_id = std::string(40, static_cast<char>('a' + node));
  }
  arrange(world.nodes);
  world.network.run_for(2000);
  return world.primary_of(4);
}

TEST(SentinelSimulation, ChoosesByPriorityThenOffsetThenRunId) {
  EXPECT_EQ(successor([](auto& /*nodes*/) {}), 1);
  EXPECT_EQ(successor([](auto& nodes) { nodes[2].offset = 51; }), 2);
  EXPECT_EQ(successor([](auto& nodes) { nodes[2].offset = 51, nodes[3].priority = 99; }), 3);
  EXPECT_EQ(successor([](auto& nodes) { nodes[1].priority = 0; }), 2);
  EXPECT_EQ(successor([](auto& nodes) { nodes[1].priority = 1, nodes[1].link_last_up = -1; }), 2);
  EXPECT_EQ(successor([](auto& nodes) {
              for (auto& node : nodes) node.priority = 0;
            }),
            0);
}

TEST(SentinelSimulation, PassesOverAReplicaThatLostThePrimaryLongAgo) {
  Simulation world(1, 3, 3, 2);
  world.nodes[1].priority = 1;
  world.network.cut(0, 1);
  world.network.run_for(15 * Simulation::down_after);
  world.crash(0, true);
  EXPECT_TRUE(settles(world));
  EXPECT_EQ(world.agreed_primary(), 2);
}

TEST(SentinelSimulation, FailsOverOnceAReplicaIsBack) {
  Simulation world(1, 2, 3, 2);
  world.crash(1, true);
  world.crash(0, true);
  world.network.run_for(2000);
  EXPECT_EQ(world.count("-failover-abort-no-good-slave"), 1);
  world.restart(1);
  EXPECT_TRUE(settles(world, 1500));
}

TEST(SentinelSimulation, RepointsNoMoreReplicasAtOnceThanParallelSyncs) {
  for (const int64_t limit : {1, 2}) {
    Simulation world(1, 5, 1, 1);
    world.group(5).options.parallel_syncs = limit;
    for (auto& node : world.nodes) node.sync_time = 500;
    world.crash(0, true);
    int64_t most = 0;
    const auto has_ended = [&] {
      const auto is_syncing = [](const auto& node) { return node.primary > 0U && !node.link_up; };
      most = std::max<int64_t>(most,
                               std::count_if(world.nodes.begin(), world.nodes.end(), is_syncing));
      return world.count("+failover-end") > 0;
    };
    EXPECT_TRUE(world.network.run_until(has_ended, minute));
    EXPECT_EQ(most, limit);
    EXPECT_TRUE(world.has_settled());
  }
}

TEST(SentinelSimulation, ATiltedSentinelWaitsBeforeItActs) {
  Simulation world(1, 2, 1, 1);
  world.network.jump_clock(2, 5000);
  world.crash(0, true);
  world.network.run_for(world.sentinel(2).timings.tilt_period - 10);
  EXPECT_EQ(world.count("+tilt"), 1);
  EXPECT_EQ(world.count("+sdown"), 0);
  EXPECT_TRUE(settles(world, 1000));
}

TEST(SentinelSimulation, ItsOwnPauseFindsNoOneDown) {
  for_each_seed(100, [](uint64_t seed) {
    Simulation world(seed, 2, 1, 1);
    world.network.min_latency = world.network.max_latency = 30;
    world.network.run_for(world.network.between(0, 100));
    world.network.jump_clock(2, 1500);
    world.network.run_for(2000);
    EXPECT_EQ(world.count("+sdown") + world.count("+tilt"), 0);
  });
}

TEST(SentinelSimulation, AVoteThatCannotBeSavedIsNotGiven) {
  Simulation world(1, 2, 3, 2);
  world.fail_saves(2, true);
  world.fail_saves(3, true);
  world.crash(0, true);
  world.network.run_for(10'000);
  EXPECT_EQ(world.count("+elected-leader"), 0);
  world.fail_saves(3, false);
  EXPECT_TRUE(settles(world));
}

}  // namespace
}  // namespace seawall::backend::sentinel
