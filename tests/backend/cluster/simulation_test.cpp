#include <gtest/gtest.h>

#include "tests/backend/cluster/simulated_cluster.h"
#include "tests/support/sanitizer.h"

namespace seawall::backend::cluster {
namespace {

constexpr Time timeout = 1000;

void cause_trouble(SimulatedCluster& cluster) {
  auto& network = cluster.network;
  const size_t node = network.below(cluster.size());
  std::vector<size_t> side;
  switch (network.below(10)) {
    case 0:
    case 1:
      for (size_t other = 0; other < cluster.size(); ++other) {
        if (other == node || network.chance(30)) side.push_back(other);
      }
      network.heal();
      return network.partition(side);
    case 2:
      return network.cut(node, (node + 1 + network.below(cluster.size() - 1)) % cluster.size());
    case 3: return network.heal();
    case 4:
    case 5:
      return network.is_up(node) ? cluster.crash(node, network.chance(50)) : cluster.restart(node);
    case 6:
      // Back so soon that it may be in the middle of an election.
      if (network.is_up(node)) cluster.crash(node);
      return cluster.restart(node);
    case 7: return network.freeze(node, network.between(100, 3 * timeout));
    case 8:
      network.loss_percent = network.between(0, 15);
      network.max_latency = network.between(1, 100);
      return network.jump_clock(node, network.between(0, 2 * timeout));
    default:
      if (!network.is_up(node)) return;
      const auto how = network.chance(50) ? Machine::Failover::force : Machine::Failover::in_step;
      cluster.order(node, [how](Machine& machine) { std::ignore = machine.fail_over(how); });
  }
}

/// Returns how many elections were won.
size_t run_schedule(uint64_t seed) {
  constexpr int troubles = 8;
  const bool is_wide = seed % 8 == 0;
  SimulatedCluster cluster(seed, is_wide ? 5 : 3, !is_wide && seed % 4 == 0 ? 2 : 1, timeout);
  auto& network = cluster.network;
  for (size_t node = 0; node < cluster.size(); ++node) {
    network.jump_clock(node, network.between(0, 100'000));
    network.set_drift(node, network.between(-30, 30));
  }
  EXPECT_TRUE(cluster.form()) << "seed " << seed << "\n" << cluster.describe();
  for (int left = troubles; left > 0; --left) {
    cause_trouble(cluster);
    cluster.run_for(network.chance(40) ? network.between(0, 100) : network.between(0, 2500));
  }
  network.heal();
  network.loss_percent = 0;
  for (size_t node = 0; node < cluster.size(); ++node) {
    if (!network.is_up(node)) cluster.restart(node);
  }
  EXPECT_TRUE(cluster.run_until([&] { return cluster.agrees(); }, 20 * timeout))
      << "seed " << seed << "\n"
      << cluster.describe();
  EXPECT_EQ(cluster.violation, "") << "seed " << seed << "\n" << cluster.describe();
  return cluster.winners.size();
}

class ClusterSchedules : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Seeded, ClusterSchedules, testing::Range(0, 2));

// SEAWALL_SCHEDULES in the environment asks for a longer run.
TEST_P(ClusterSchedules, KeepEveryPromise) {
  const char* asked = std::getenv("SEAWALL_SCHEDULES");
  const uint64_t schedules = asked ? std::stoull(asked) / 2 : test::sanitized ? 200 : 1000;
  size_t elections = 0;
  for (uint64_t at = 0; at < schedules && !HasFailure(); ++at) {
    elections += run_schedule(GetParam() * schedules + at);
  }
  EXPECT_GT(elections, schedules / 2);
}

class SimulatedFailover : public testing::TestWithParam<int> {
 protected:
  /// How long it takes until a replica of the shard takes writes.
  static Time wait_for_successor(SimulatedCluster& cluster, size_t shard, size_t shards) {
    const Time start = cluster.network.now();
    const auto succeeded = [&] {
      bool any = false;
      for (size_t node = shard + shards; node < cluster.size(); node += shards) {
        any |= cluster.takes_writes(node);
      }
      EXPECT_FALSE(any && cluster.takes_writes(shard)) << "two primaries write at once";
      return any;
    };
    EXPECT_TRUE(cluster.run_until(succeeded, 60'000)) << cluster.describe();
    return cluster.network.now() - start;
  }

  static void warm_up(SimulatedCluster& cluster) {
    ASSERT_TRUE(cluster.form());
    cluster.probe_period = 5;
    cluster.run_for(cluster.network.between(timeout, 2 * timeout));
  }
};
INSTANTIATE_TEST_SUITE_P(Seeded, SimulatedFailover, testing::Range(0, 3));

TEST_P(SimulatedFailover, FollowsACrashByTheNodeTimeoutAndNoSooner) {
  SimulatedCluster cluster(GetParam(), 3, 2, timeout);
  warm_up(cluster);
  cluster.crash(0);
  const Time took = wait_for_successor(cluster, 0, 3);
  EXPECT_GE(took, timeout);
  EXPECT_LT(took, timeout + 100);
  EXPECT_EQ(cluster.winners.size(), 1);
}

TEST_P(SimulatedFailover, APrimaryThatIsCutOffStopsBeforeItsSuccessorStarts) {
  SimulatedCluster cluster(GetParam(), 3, 1, timeout);
  warm_up(cluster);
  cluster.network.partition({0});
  EXPECT_LT(wait_for_successor(cluster, 0, 3), timeout * 3 / 2 + 100);
  cluster.network.heal();
  EXPECT_TRUE(cluster.run_until(
      [&] {
        EXPECT_FALSE(cluster.takes_writes(0));
        return cluster.agrees();
      },
      5 * timeout));
  EXPECT_EQ(cluster.view(0).my_shard().id, cluster.id(3));
}

TEST_P(SimulatedFailover, TwoShardsAtOnceDoNotSplitTheVote) {
  SimulatedCluster cluster(GetParam(), 5, 1, timeout);
  warm_up(cluster);
  cluster.crash(0);
  cluster.crash(1);
  EXPECT_LT(wait_for_successor(cluster, 0, 5) + wait_for_successor(cluster, 1, 5), timeout + 300);
}

TEST_P(SimulatedFailover, TheReplicaWithMoreDataWins) {
  SimulatedCluster cluster(GetParam(), 3, 2, timeout);
  warm_up(cluster);
  const bool first_lags = cluster.id(3) < cluster.id(6);
  cluster.network.cut(0, first_lags ? 3 : 6);
  cluster.run_for(200);
  cluster.crash(0);
  wait_for_successor(cluster, 0, 3);
  EXPECT_TRUE(cluster.takes_writes(first_lags ? 6 : 3));
}

TEST_P(SimulatedFailover, AReplicaWithoutACopyDoesNotStand) {
  SimulatedCluster cluster(GetParam(), 3, 1, timeout);
  warm_up(cluster);
  cluster.crash(0);
  cluster.crash(3);
  cluster.restart(3);
  cluster.run_for(10 * timeout);
  EXPECT_TRUE(cluster.winners.empty());
}

TEST_P(SimulatedFailover, ASpareReplicaMovesToAPrimaryThatHasLostAllOfItsOwn) {
  SimulatedCluster cluster(GetParam(), 3, 2, timeout);
  warm_up(cluster);
  cluster.crash(3);
  cluster.crash(6);
  cluster.run_for(20 * timeout);
  const View& view = cluster.view(0);
  std::multiset<size_t> replicas;
  for (const size_t node : {0, 1, 2}) {
    const auto all = view.replicas_of(*view.find(cluster.id(node)));
    replicas.insert(std::count_if(all.begin(), all.end(), std::mem_fn(&Node::is_working)));
  }
  EXPECT_EQ(replicas, (std::multiset<size_t>{1, 1, 2}));
}

}  // namespace
}  // namespace seawall::backend::cluster
