#include "tests/backend/simulated_network.h"

#include <gmock/gmock.h>

namespace seawall::backend {
namespace {

using testing::ElementsAre;

struct SimulatedNetworkTest : testing::Test {
  SimulatedNetworkTest() {
    network.on_message = [this](size_t, size_t, int message) { arrived.push_back(message); };
  }
  SimulatedNetwork<int> network{1, 3};
  std::vector<int> arrived;
};

TEST_F(SimulatedNetworkTest, KeepsOrderThroughAFreeze) {
  network.freeze(1, 50);
  for (const int message : {1, 2, 3, 4}) network.send(0, 1, message);
  network.run_for(49);
  EXPECT_THAT(arrived, ElementsAre());
  network.run_for(1);
  EXPECT_THAT(arrived, ElementsAre(1, 2, 3, 4));
}

TEST_F(SimulatedNetworkTest, LosesWhatMeetsAPartitionOrACrash) {
  network.send(0, 1, 1);
  network.send(1, 2, 2);
  network.after(2, 5, [this] { arrived.push_back(3); });
  network.partition({0});
  network.crash(2);
  network.restart(2);
  network.send(1, 2, 4);
  network.run_for(10);
  EXPECT_THAT(arrived, ElementsAre(4));
}

TEST_F(SimulatedNetworkTest, TimersFollowTheMachinesOwnClock) {
  network.run_for(1000);
  network.set_drift(0, 250);
  network.after(0, 1000, [this] { arrived.push_back(static_cast<int>(network.clock(0))); });
  network.run_for(800);
  EXPECT_THAT(arrived, ElementsAre(2000));
}

}  // namespace
}  // namespace seawall::backend
