#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

using SingleFlight = GuardTest;

TEST_F(SingleFlight, TheFirstMissGetsNilAndTheOthersTheFill) {
  start();
  const auto answers = crowd(200, "k:1");
  pass(900ms);
  EXPECT_EQ(answers[0], "nil");
  EXPECT_EQ(count(answers, "held"), 199);
  set("k:1", "v");
  pass();
  EXPECT_EQ(count(answers, "v"), 199);
  EXPECT_EQ(total(Counter::nils), 1);
  EXPECT_EQ(total(Counter::waits), 199);
}

TEST_F(SingleFlight, KeysUnderNoRuleOrOneThatIsOffAreNeverHeld) {
  start("mode = 'off'\n[[rule]]\nmatch = 'k*'");
  EXPECT_EQ(count(crowd(3, "lock:1"), "nil"), 3);
  EXPECT_EQ(count(crowd(3, "k:1"), "nil"), 3);
  EXPECT_EQ(count(crowd(3, "key"), "nil"), 1);
}

TEST_F(SingleFlight, WaitersWakeAfterTheWritersWholeBatch) {
  start();
  const auto answers = crowd(2, "k:1");
  set("k:1", "half");
  set("k:1", "whole");
  pass();
  EXPECT_EQ(answers[1], "whole");
}

TEST_F(SingleFlight, AMissThatAFillOvertookLooksAgain) {
  start();
  fill("k:1", 10ms);
  const Answer late = late_miss("k:1");
  pass();
  EXPECT_EQ(late, "v");

  del("k:1");
  const Answer real = get("k:1");
  pass();
  EXPECT_EQ(real, "nil");
}

TEST_F(SingleFlight, AnOverdueLeaseReleasesOneMoreWaiter) {
  start("max_wait = '10s'");
  const auto answers = crowd(10, "k:1");
  pass(990ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  pass(900ms);
  EXPECT_EQ(count(answers, "nil"), 2);
  EXPECT_EQ(answers[1], "nil");
  pass(200ms);
  EXPECT_EQ(count(answers, "nil"), 3);
}

TEST_F(SingleFlight, OverdueFollowsTheMeasuredFillTime) {
  start();
  fill("k:0", 100ms);
  const auto answers = crowd(10, "k:1");
  pass(290ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  pass(20ms);
  EXPECT_EQ(count(answers, "nil"), 2);
}

TEST_F(SingleFlight, AHoldersOwnWaitersAreReleasedOneEvery100ms) {
  start();
  Caller& shared = connect();
  std::vector<Answer> answers(5);
  for (Answer& answer : answers) answer = get(shared, "k:1");
  const Answer stranger = get("k:1");
  pass(99ms);
  EXPECT_EQ(count(answers, "nil"), 1);
  pass(11ms);
  EXPECT_EQ(count(answers, "nil"), 2);
  pass(100ms);
  EXPECT_EQ(count(answers, "nil"), 3);
  EXPECT_EQ(stranger, "held");
}

TEST_F(SingleFlight, NestedLoadersDoNotDeadlock) {
  start();
  Caller& one = connect();
  Caller& two = connect();
  get(one, "k:a");
  get(two, "k:b");
  const std::vector<Answer> inner{get(one, "k:b"), get(two, "k:a")};
  pass(110ms);
  EXPECT_EQ(count(inner, "nil"), 2);
}

TEST_F(SingleFlight, AConnectionWhoseLeaseWasFilledWaitsLikeAnyOther) {
  start();
  Caller& pooled = connect();
  get(pooled, "k:a");
  pass(300ms);
  set("k:a", "v");
  get("k:b");
  const Answer waiting = get(pooled, "k:b");
  pass(500ms);
  EXPECT_EQ(waiting, "held");
}

TEST_F(SingleFlight, MgetTakesNoLeaseWhileItWaits) {
  start();
  set("k:hit", "old");
  get("k:a");
  const Answer both = mget({"k:hit", "k:b", "k:a", "other", "k:c"});
  EXPECT_EQ(get("k:b"), "nil");
  set("k:hit", "new");
  set("k:a", "a");
  set("k:b", "b");
  pass();
  EXPECT_EQ(both, "[old, b, a, nil, nil]");
  EXPECT_EQ(get("k:c"), "held");
}

TEST_F(SingleFlight, AnotherWriteOnTheConnectionEndsItsWaitWithNil) {
  start();
  get("k:1");
  Caller& caller = connect();
  const Answer before_fill = get(caller, "k:1");
  caller.before_write(0, "k:2", OwnWrite::other);
  caller.before_write(1, "k:1", OwnWrite::other);
  caller.before_write(0, "k:1", OwnWrite::fills);
  caller.before_write(0, "k:1", OwnWrite::retimes);
  EXPECT_EQ(before_fill, "held");
  caller.before_write(0, "k:1", OwnWrite::other);
  EXPECT_EQ(before_fill, "nil");

  const Answer before_flush = get(caller, "k:1");
  caller.before_flush(0);
  EXPECT_EQ(before_flush, "nil");
  EXPECT_FALSE(caller.holds_reads());
}

TEST_F(SingleFlight, NoReadIsHeldPastMaxWait) {
  start("max_wait = '300ms'\n[[rule]]\nmatch = 'e:*'\nmax_wait = '300ms'\non_overload = 'error'");
  const auto lenient = crowd(3, "k:1");
  const auto strict = crowd(2, "e:1");
  pass(299ms);
  EXPECT_EQ(count(lenient, "held"), 2);
  pass(1ms);
  EXPECT_EQ(count(lenient, "nil"), 3);
  EXPECT_TRUE(strict[1].text().starts_with("-ERR overloaded")) << strict[1];
}

TEST_F(SingleFlight, AWaiterThatHangsUpDoesNotUseUpTheRelease) {
  start();
  get("k:1");
  Caller& gone = connect();
  get(gone, "k:1");
  const Answer stays = get("k:1");
  gone.close();
  pass(1010ms);
  EXPECT_EQ(stays, "nil");
}

TEST_F(SingleFlight, OneUnfilledLeaseChangesNothing) {
  start();
  get("k:never");
  pass(3s);
  EXPECT_EQ(count(crowd(5, "k:never"), "nil"), 1);
  EXPECT_EQ(count(crowd(5, "k:other"), "nil"), 1);
}

TEST_F(SingleFlight, AKeyThatIsNeverFilledIsNotWaitedForUntilItIs) {
  start();
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(get("k:never"), "nil");
    pass(2100ms);
  }
  EXPECT_EQ(count(crowd(5, "k:never"), "nil"), 5);
  EXPECT_EQ(count(crowd(5, "k:other"), "nil"), 1);

  set("k:never", "v");
  del("k:never");
  const auto answers = crowd(5, "k:never");
  pass();
  EXPECT_EQ(count(answers, "nil"), 1);
}

TEST_F(SingleFlight, ARuleThatIsNeverFilledIsNotWaitedForUntilItIs) {
  start();
  spread(50);
  pass(1900ms);
  const auto caught = crowd(5, "k:caught");
  pass(200ms);
  EXPECT_EQ(count(caught, "nil"), 5);
  EXPECT_EQ(count(crowd(5, "k:hot"), "nil"), 5);
  EXPECT_TRUE(guard->rules()[0]->waves_misses_through());

  pass(10ms);
  for (const char* key : {"k:a", "k:b", "k:c", "k:d", "k:e"}) fill(key, 30ms);
  EXPECT_EQ(count(crowd(5, "k:protected"), "nil"), 1);
}

TEST_F(SingleFlight, ADatabaseThatSlowsDownKeepsItsProtection) {
  start();
  fill("k:fast", 5ms);
  spread(50);
  pass(1500ms);
  for (int id = 1; id <= 50; ++id) set("k:" + std::to_string(id), "v");
  pass(3s);
  EXPECT_EQ(count(crowd(5, "k:hot"), "nil"), 1);
}

TEST_F(SingleFlight, NilsAreForgottenAndTheTimerRests) {
  start("lease_ttl = '4s'");
  get("k:1");
  pass(3900ms);
  EXPECT_TRUE(guard->rules()[0]->has_open_lease("k:1"));
  pass(200ms);
  EXPECT_FALSE(guard->rules()[0]->has_open_lease("k:1"));
  pass(1s);
  EXPECT_TRUE(loop.is_idle());
}

TEST_F(SingleFlight, TheTableIsBoundedAndKeepsItsYoungLeases) {
  start();
  Caller& flood = connect();
  for (size_t id = 0; id <= Leases::max_keys; ++id) get(flood, "k:" + std::to_string(id));
  EXPECT_TRUE(guard->rules()[0]->has_open_lease("k:0"));
  EXPECT_FALSE(guard->rules()[0]->has_open_lease("k:" + std::to_string(Leases::max_keys)));
}

TEST_F(SingleFlight, AConnectionsHeldReadsAreBounded) {
  start();
  set("k:big", std::string(Caller::max_held_bytes, 'x'));
  get("k:1");
  Caller& caller = connect();
  read(caller, ReadKind::mget, {"k:big", "k:1"});
  EXPECT_TRUE(caller.is_full());
  bool resumed = false;
  caller.when_not_full([&] { resumed = true; });
  set("k:1", "v");
  pass();
  EXPECT_TRUE(resumed);
}

}  // namespace
}  // namespace seawall::proxy
