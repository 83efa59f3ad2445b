#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

using MissAdmission = GuardTest;

TEST_F(MissAdmission, FurtherMissesQueueInOrder) {
  start("max_misses = 2");
  const auto answers = spread(5);
  pass(50ms);
  EXPECT_EQ(count(answers, "nil"), 2);
  set("k:2", "v");
  pass();
  EXPECT_EQ(answers[2], "nil");
  EXPECT_EQ(count(answers, "held"), 2);
}

TEST_F(MissAdmission, AnMgetOrAPipelineTakesOnePlaceUntilAllOfItIsFilled) {
  start("max_misses = 2");
  EXPECT_EQ(mget({"k:a", "k:b", "k:a"}), "[nil, nil, nil]");
  Caller& caller = connect();
  EXPECT_EQ(count({get(caller, "k:c"), get(caller, "k:d"), get(caller, "k:e")}, "nil"), 3);
  pass(50ms);

  const std::vector<Answer> next_batch{get(caller, "k:f"), get(caller, "k:g")};
  set("k:a", "v");
  pass();
  EXPECT_EQ(count(next_batch, "held"), 2);
  set("k:b", "v");
  pass();
  EXPECT_EQ(count(next_batch, "nil"), 2);
}

TEST_F(MissAdmission, AnOverduePlaceIsFreed) {
  start("max_misses = 1\nmax_wait = '5s'");
  const auto answers = spread(3);
  pass(990ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  pass(20ms);
  EXPECT_EQ(count(answers, "nil"), 2);
}

TEST_F(MissAdmission, QueuedReadersOfOneKeyStillMakeOneLoad) {
  start("max_misses = 2");
  spread(2);
  const auto answers = crowd(20, "k:hot");
  set("k:1", "v");
  set("k:2", "v");
  pass(10ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  EXPECT_EQ(get("k:3"), "nil");
  set("k:hot", "v");
  pass();
  EXPECT_EQ(count(answers, "v"), 19);
}

TEST_F(MissAdmission, AQueuedReadWakesWithAValueThatIsStoredMeanwhile) {
  start("max_misses = 1");
  const auto answers = spread(3);
  set("k:3", "v");
  pass();
  EXPECT_EQ(answers[1], "held");
  EXPECT_EQ(answers[2], "v");
}

TEST_F(MissAdmission, AReaderThatHangsUpLeavesTheQueue) {
  start("max_misses = 1");
  get("k:1");
  Caller& gone = connect();
  get(gone, "k:2");
  const Answer behind = get("k:3");
  gone.close();
  set("k:1", "v");
  pass();
  EXPECT_EQ(behind, "nil");
}

TEST_F(MissAdmission, TheCapIsHardWithErrors) {
  start("max_misses = 4\nmax_wait = '800ms'\non_overload = 'error'");
  const auto answers = spread(100);
  pass(800ms);
  EXPECT_EQ(count(answers, "nil"), 4);
  EXPECT_EQ(count(answers, "held"), 0);
  EXPECT_EQ(total(Counter::overloads), 96);
}

TEST_F(MissAdmission, OverflowGoesEvenlyOverTheSecondHalfOfMaxWait) {
  start("max_misses = 1\nmax_wait = '800ms'");
  const auto answers = spread(101);
  pass(400ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  for (int quarter = 1; quarter <= 4; ++quarter) {
    pass(100ms);
    EXPECT_NEAR(count(answers, "nil"), 1 + 25 * quarter, 2);
  }
  EXPECT_EQ(count(answers, "held"), 0);
  EXPECT_EQ(total(Counter::overloads), 100);
}

TEST_F(MissAdmission, TheCapOutlastsFillsThatStopComing) {
  start("max_misses = 10\non_overload = 'error'");
  spread(10);
  pass(3s);
  EXPECT_EQ(count(spread(50, 100), "nil"), 10);
}

TEST_F(MissAdmission, AnMgetNeedsAPlaceInEachOfItsRules) {
  start("max_misses = 1\n[[rule]]\nmatch = 'u:*'\nmax_misses = 1");
  get("u:1");
  const Answer both = mget({"k:1", "u:2"});
  EXPECT_EQ(both, "held");
  set("u:1", "v");
  pass();
  EXPECT_EQ(both, "[nil, nil]");
}

TEST_F(MissAdmission, TheFillOfAKeyThatAnMgetRepeatsIsSeen) {
  start("max_misses = 1");
  // With its lease, as many marks as it takes for a counter of 16 bits to come round.
  mget(std::vector<std::string>(65'535, "k:1"));
  const Answer queued = get("k:2");
  set("k:1", "v");
  pass();
  EXPECT_EQ(queued, "nil");
}

}  // namespace
}  // namespace seawall::proxy
