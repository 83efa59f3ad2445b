#include "tests/backend/engine/engine_fixture.h"

namespace seawall::backend {
namespace {

using test::nil;
using test::wait_until;

class MemoryTest : public EngineTest {
 protected:
  /// Leaves room for about `keys` more keys.
  void limit(const std::string& policy, int keys) {
    const std::string bytes = std::to_string(info("used_memory") + keys * 1040);
    ASSERT_EQ(run({"config", "set", "maxmemory-policy", policy, "maxmemory", bytes}), "OK");
  }
  size_t left(const std::string& prefix) { return run({"keys", prefix + "*"}).items.size(); }

  const std::string value = std::string(990, 'v');
};

TEST_F(MemoryTest, AKeyIsGoneWhenItsTimeIsOver) {
  run({"set", "k", "v", "ex", "1000"});
  engine.advance_clock(900'000);
  EXPECT_EQ(run({"get", "k"}), "v");
  engine.advance_clock(100'001);
  EXPECT_EQ(run({"get", "k"}), nil);
  EXPECT_EQ(info("expired_keys"), 1);
}

TEST_F(MemoryTest, ExpiredKeysAreReclaimedUnreadAmongManyThatStay) {
  for_keys("stays", 20'000, {"set", "", "v", "ex", "9000"});
  run({"select", "9"});
  for_keys("goes", 2000, {"set", "", "v", "ex", "1000"});
  run({"swapdb", "9", "15"});
  run({"select", "0"});
  for_keys("goes", 3, {"set", "", "v", "ex", "1000"});
  engine.advance_clock(1'000'001);
  EXPECT_TRUE(wait_until([&] { return info("expired_keys") == 2003; }));
  EXPECT_EQ(run({"dbsize"}), 20'000);
}

TEST_F(MemoryTest, LargeValuesAndFlushesAreFreedBehindTheScenes) {
  const int64_t empty = info("used_memory");
  test::Command members{"sadd", "big"};
  for (int member = 0; member < 10'000; ++member) members.push_back("m" + std::to_string(member));
  run(members);
  run({"del", "big"});
  for_keys("k", 5000, {"set", "", value});
  run({"flushall"});
  EXPECT_EQ(run({"dbsize"}), 0);
  EXPECT_TRUE(wait_until([&] { return info("lazyfreed_objects") == 5001; }));
  EXPECT_TRUE(wait_until([&] { return info("used_memory") == empty; }));
}

TEST_F(MemoryTest, NoEvictionRefusesWritesButNotReadsOrDeletes) {
  limit("noeviction", 100);
  for_keys("k", 200, {"set", "", value});
  EXPECT_EQ(run({"set", "more", "v"}), "-OOM command not allowed when used memory > 'maxmemory'.");
  EXPECT_EQ(run({"get", "k0"}), value);
  for_keys("k", 200, {"del", ""});
  EXPECT_EQ(run({"set", "more", "v"}), "OK");
}

TEST_F(MemoryTest, EveryPolicyKeepsWithinTheLimitAndVolatileOnesSpareLastingKeys) {
  for (const std::string policy :
       {"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "allkeys-lru",
        "allkeys-lfu", "allkeys-random"}) {
    for_keys("lasting", 500, {"set", "", value});
    limit(policy, 200);
    for_keys("passing", 3000, {"set", "", value, "ex", "1000"});
    EXPECT_NEAR(run({"dbsize"}).integer, 700, 60) << policy;
    EXPECT_EQ(left("lasting") == 500, policy.starts_with("volatile")) << policy;
    run({"config", "set", "maxmemory", "0"});
    for_keys("passing", 3000, {"del", ""});
  }
}

TEST_F(MemoryTest, AVolatilePolicyWithNothingToEvictRefusesWrites) {
  limit("volatile-lru", 50);
  for_keys("k", 100, {"set", "", value});
  EXPECT_TRUE(run({"set", "more", "v"}).text.starts_with("OOM"));
}

TEST_F(MemoryTest, LruKeepsWhatWasUsedLately) {
  limit("allkeys-lru", 2100);
  for_keys("hot", 1000, {"set", "", value});
  for_keys("cold", 1000, {"set", "", value});
  engine.advance_clock(60'000);
  for_keys("hot", 1000, {"get", ""});
  for_keys("new", 600, {"set", "", value});
  EXPECT_GT(left("hot"), 970);
  EXPECT_LT(left("cold"), 600);
}

TEST_F(MemoryTest, LfuKeepsWhatWasUsedOftenThroughAScan) {
  limit("allkeys-lfu", 1000);
  for_keys("hot", 300, {"set", "", value});
  for (int round = 0; round < 5; ++round) for_keys("hot", 300, {"get", ""});
  for_keys("once", 5000, {"set", "", value});
  EXPECT_GT(left("hot"), 290);
}

TEST_F(MemoryTest, VolatileTtlEvictsWhatExpiresSoonest) {
  limit("volatile-ttl", 2100);
  for_keys("late", 1000, {"set", "", value, "ex", "9000"});
  for_keys("soon", 1000, {"set", "", value, "ex", "1000"});
  for_keys("new", 600, {"set", "", value, "ex", "5000"});
  EXPECT_GT(left("late"), 990);
  EXPECT_LT(left("soon"), 600);
}

}  // namespace
}  // namespace seawall::backend
