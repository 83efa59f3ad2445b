#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

using HotKeysTest = GuardTest;

TEST_F(HotKeysTest, AFewHotKeysStandOutOfAMillionColdOnes) {
  start();
  for (int id = 0; id < 1'000'000; ++id) {
    guard->interest(0, "k:" + std::to_string(id), 0);
    if (id % 10 == 0) guard->interest(0, "k:hottest", 0);
    if (id % 40 == 0) guard->interest(0, "k:hot", 0);
    guard->interest(0, "session", 0);
  }
  const auto top = guard->hot_keys(2);
  ASSERT_EQ(top.size(), 2);
  EXPECT_EQ(top[0].key, "k:hottest");
  EXPECT_NEAR(top[0].reads, 100'000, 30'000);
  EXPECT_EQ(top[1].key, "k:hot");
}

TEST(HotKeys, ARuleAmongBusyOnesIsSampledLess) {
  const auto samples_among = [](uint64_t all_rules) {
    Counters counters(1);
    int samples = 0;
    for (int read = 0; read < 2000; ++read) {
      if (!counters.add_read(0)) continue;
      counters.next_sample(0, all_rules);
      ++samples;
    }
    return samples;
  };
  EXPECT_EQ(samples_among(2000), 2000);
  EXPECT_LT(samples_among(1'000'000), 250);
}

TEST(HotKeys, AColdKeyDoesNotTakeOnTheReadsOfAHotOne) {
  HotKeys keys(1);
  for (int id = 0; id < 50'000; ++id) {
    const bool hot = id < 500;
    keys.sample(0, 0, (hot ? "hot" : "cold") + std::to_string(id), hot ? 1000 : 1);
  }
  for (const HotKeys::Hot& one : keys.top()) {
    EXPECT_EQ(one.reads, one.key.starts_with("hot") ? 1000 : 1) << one.key;
  }
}

}  // namespace
}  // namespace seawall::proxy
