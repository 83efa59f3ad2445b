#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class StaleFill : public GuardTest {
 protected:
  /// Whether a value that is stored now outlives the cap.
  bool lasts(const std::string& key = "k:1") {
    set(key, "v", 1h);
    pass(100ms);
    return cache.has(key);
  }
};

TEST_F(StaleFill, AFillThatADeleteOvertookIsGoneIn100Milliseconds) {
  start();
  ASSERT_EQ(get("k:1"), "nil");
  del("k:1");
  EXPECT_FALSE(lasts());
  const Answer miss = get("k:1");
  pass();
  ASSERT_EQ(miss, "nil");
  EXPECT_TRUE(lasts());
}

TEST_F(StaleFill, ADeleteThatMeetsNoUnfilledNilCapsNothing) {
  start();
  del("k:1");
  fill("k:1", 1ms);
  del("k:1");
  ASSERT_EQ(get("k:2"), "nil");
  EXPECT_TRUE(lasts());
}

TEST_F(StaleFill, TheCapHoldsUntilEveryNilIsMatched) {
  start();
  ASSERT_EQ(get("k:1"), "nil");
  pass(1100ms);
  fill("k:1", 1ms);
  pass(5s);
  del("k:1");
  ASSERT_EQ(get("k:1"), "nil");
  EXPECT_FALSE(lasts());
  EXPECT_FALSE(lasts());
  EXPECT_TRUE(lasts());
}

TEST_F(StaleFill, ANilIsForgottenAfterLeaseTtlThoughOthersComeAndGo) {
  start("lease_ttl = '3s'");
  ASSERT_EQ(get("k:1"), "nil");
  pass(1100ms);
  for (int round = 0; round < 5; ++round) {
    fill("k:1", 1ms, 500ms);
    pass(1100ms);
  }
  del("k:1");
  EXPECT_TRUE(lasts());
}

TEST_F(StaleFill, ALaterTtlCannotSaveItButANewValueIsSpared) {
  start();
  spread(2);
  del("k:1");
  del("k:2");
  set("k:1", "stale");
  set("k:2", "stale");
  pass(10ms);
  cache.put("k:1", "stale", 1h);
  EXPECT_TRUE(lasts("k:2"));
  EXPECT_FALSE(cache.has("k:1"));
}

TEST_F(StaleFill, AFlushOfItsDatabaseCountsAsADelete) {
  start();
  spread(2);
  guard->on_flush(3);
  EXPECT_TRUE(lasts("k:1"));
  guard->on_flush(0);
  EXPECT_FALSE(lasts("k:2"));
}

TEST_F(StaleFill, NilsAreRememberedWhileNobodyWaitsForThem) {
  start();
  spread(50, 100);
  pass(3s);
  spread(1, 200);
  ASSERT_TRUE(guard->rules()[0]->waves_misses_through());
  ASSERT_EQ(get("k:1"), "nil");
  del("k:1");
  EXPECT_FALSE(lasts());
}

TEST_F(StaleFill, ADeleteIsRepeatedUntilTheBackendTakesIt) {
  start("delete_again = '1s'");
  del("k:1");
  fill("k:1", 1ms);
  pass(990ms);
  EXPECT_TRUE(cache.has("k:1"));
  cache.down = true;
  pass(30s);
  EXPECT_TRUE(cache.has("k:1"));
  cache.down = false;
  pass(200ms);
  EXPECT_FALSE(cache.has("k:1"));
  fill("k:1", 1ms);
  pass(5s);
  EXPECT_TRUE(cache.has("k:1"));
}

TEST_F(StaleFill, ARepeatedDeleteCapsTheFillThatItOvertakes) {
  start("delete_again = '1s'");
  del("k:1");
  ASSERT_EQ(get("k:1"), "nil");
  pass(1100ms);
  EXPECT_FALSE(lasts());
}

TEST_F(StaleFill, TooManyDeletesToRememberSweepTheRule) {
  start("delete_again = '1s'");
  for (size_t id = 0; id < 70; ++id) del("k:" + std::to_string(id) + std::string(1 << 20, 'x'));
  del("k:1");
  pass(500ms);
  set("k:1", "stale");
  set("other", "v");
  pass(1s);
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_TRUE(cache.has("other"));
}

}  // namespace
}  // namespace seawall::proxy
