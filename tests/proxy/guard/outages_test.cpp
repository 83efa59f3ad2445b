#include <gmock/gmock.h>

#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

using testing::StartsWith;

class Outages : public GuardTest {
 protected:
  void read_through(const std::string& load) {
    origin.rows = {{"1", "one"}, {"2", "two"}};
    start("origin = 'shop'\nrows = 'q'\nload = { " + load + " }");
  }
  std::string settled(const std::string& key) {
    const Answer answer = get(key);
    pass(20ms);
    return answer.text();
  }
  bool absorb(const std::string& key, const std::string& value) {
    const bool absorbed = guard->rules()[0]->absorb_fill(key, value, 1h, loop);
    pass();
    return absorbed;
  }
};

TEST_F(Outages, TheCircuitOpensAndIsTriedAgainEveryFewSeconds) {
  read_through("ttl = '1m', absent_ttl = '1m'");
  origin.down = true;
  for (int round = 0; round < 1000; ++round) {
    ASSERT_THAT(settled("k:1"), StartsWith("-ERR origin shop"));
  }
  EXPECT_THAT(origin.loads.size(), testing::AllOf(testing::Ge(7), testing::Le(18)));
  origin.down = false;
  pass(2s);
  EXPECT_EQ(settled("k:1"), "one");
}

TEST_F(Outages, AnIdThatKeepsFailingShutsOutNoOther) {
  read_through("ttl = '1m'");
  origin.down = true;
  for (int round = 0; round < 10; ++round) settled("k:3");
  EXPECT_EQ(origin.loads.size(), 3);
  EXPECT_EQ(figure("circuit_open"), 0);
  origin.down = false;
  EXPECT_EQ(settled("k:1"), "one");
}

TEST_F(Outages, IdsThatKeepFailingTakeNoTrialFromOthers) {
  read_through("ttl = '1m'");
  origin.down = true;
  for (int round = 0; round < 50; ++round) settled(fmt::format("k:{}", 3 + round % 3));
  origin.down = false;
  EXPECT_EQ(settled("k:1"), "one");
}

TEST_F(Outages, FailuresOfSeveralIdsOpenTheCircuitForAll) {
  read_through("ttl = '1m'");
  origin.down = true;
  for (int id = 0; id < 10; ++id) settled(fmt::format("k:{}", id));
  EXPECT_EQ(origin.loads.size(), 3);
  EXPECT_EQ(figure("circuit_open"), 1);
}

TEST_F(Outages, ARecoveringOriginGetsOneQueryFirst) {
  read_through("ttl = '1m'");
  origin.down = true;
  for (int round = 0; round < 3; ++round) settled("k:1");
  origin.down = false;
  origin.latency = 100ms;
  origin.loads.clear();
  pass(5s);
  spread(2000);
  pass(50ms);
  EXPECT_EQ(origin.loads.size(), 1);
}

TEST_F(Outages, TheLastValueIsServedForStaleIfErrorUnlessItWasDeleted) {
  read_through("ttl = '1s', stale_if_error = '5s'");
  settled("k:1");
  settled("k:2");
  origin.down = true;
  del("k:2");
  pass(2s);
  EXPECT_EQ(settled("k:1"), "one");
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_THAT(settled("k:2"), StartsWith("-ERR origin shop"));
  pass(4s);
  EXPECT_THAT(settled("k:1"), StartsWith("-ERR origin shop"));
}

TEST_F(Outages, AReadThatReachesMaxWaitGetsTheLastValue) {
  read_through("ttl = '1s', stale_if_error = '1m'");
  settled("k:1");
  origin.latency = 10s;
  pass(2s);
  const Answer answer = get("k:1");
  pass(2s);
  EXPECT_EQ(answer, "one");
  EXPECT_EQ(total(Counter::stale_values), 1);
}

TEST_F(Outages, WhileTheBackendIsDownAFillIsKeptForASecond) {
  start();
  cache.put("k:1", "older", 1h);
  cache.down = true;
  const auto answers = crowd(20, "k:1");
  ASSERT_EQ(count(answers, "nil"), 1);
  EXPECT_FALSE(absorb("k:2", "no fill"));
  EXPECT_TRUE(absorb("k:1", "v"));
  EXPECT_EQ(count(answers, "v"), 19);
  pass(900ms);
  EXPECT_EQ(mget({"k:1"}), "[v]");
  EXPECT_THAT(mget({"k:1", "session"}).text(), StartsWith("-ERR"));
  pass(200ms);
  EXPECT_EQ(get("k:1"), "nil");

  cache.down = false;
  pass(200ms);
  EXPECT_FALSE(cache.has("k:1"));
}

TEST_F(Outages, WhileTheBackendIsDownMissesAreStillAdmitted) {
  start("max_misses = 4");
  cache.down = true;
  EXPECT_EQ(count(spread(50), "nil"), 4);
}

TEST_F(Outages, WhileTheBackendIsDownAKeyIsLoadedOnceASecond) {
  read_through("ttl = '1m'");
  cache.down = true;
  for (int round = 0; round < 90; ++round) ASSERT_EQ(settled("k:1"), "one");
  EXPECT_EQ(origin.loads.size(), 2);
}

TEST_F(Outages, WaitersFindAFillThatWasMadeElsewhere) {
  cache.remote = true;
  start();
  const auto answers = crowd(20, "k:1");
  pass(50ms);
  cache.put("k:1", "v", {});
  pass(25ms);
  EXPECT_EQ(count(answers, "v"), 19);
}

TEST_F(Outages, TheFirstPartOfAFillThroughThisGatewayIsNoFillElsewhere) {
  cache.remote = true;
  start();
  const auto answers = crowd(20, "k:1");
  guard->rules()[0]->before_change("k:1", Change::stored);
  cache.put("k:1", "half", {});
  pass(100ms);
  set("k:1", "whole");
  pass(1ms);
  EXPECT_EQ(count(answers, "whole"), 19);
}

}  // namespace
}  // namespace seawall::proxy
