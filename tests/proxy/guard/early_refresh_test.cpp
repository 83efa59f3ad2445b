#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class Refresh : public GuardTest {
 protected:
  /// Reads `key` every 10 ms, until a reply is not the value or `time` is over.
  Answer poll(const std::string& key, Duration time) {
    Answer answer = get(key);
    for (const Time end = loop.now() + time; answer == "v" && loop.now() < end; answer = get(key)) {
      pass(10ms);
    }
    return answer;
  }
};

TEST_F(Refresh, OneReaderGetsNilAndTheOthersKeepTheValue) {
  start();
  fill("k:1", 100ms, 2s);
  EXPECT_EQ(poll("k:1", 1400ms), "v");
  EXPECT_EQ(poll("k:1", 200ms), "nil");
  EXPECT_EQ(poll("k:1", 100ms), "v");
  EXPECT_EQ(total(Counter::early_refreshes), 1);

  set("k:1", "v", 2s);
  EXPECT_EQ(poll("k:1", 1900ms), "nil");
  EXPECT_EQ(total(Counter::misses), 1);
}

TEST_F(Refresh, ReadersWaitForARefreshThatComesLate) {
  start();
  fill("k:1", 10ms, 100ms);
  EXPECT_EQ(poll("k:1", 95ms), "nil");
  pass(60ms);
  EXPECT_EQ(get("k:1"), "held");
}

TEST_F(Refresh, OnlyAValueThatArrivedAsAFill) {
  start();
  set("k:plain", "v", 1s);
  EXPECT_EQ(poll("k:plain", 980ms), "v");
  fill("k:overwritten", 10ms, 1s);
  set("k:overwritten", "v", 1s);
  EXPECT_EQ(poll("k:overwritten", 980ms), "v");
}

TEST_F(Refresh, OnlyABusyKey) {
  start();
  fill("k:1", 10ms, 1s);
  pass(950ms);
  EXPECT_EQ(get("k:1"), "v");
}

TEST_F(Refresh, FollowsATtlThatIsSetOrChangedLater) {
  start();
  fill("k:1", 10ms);
  pass(50ms);
  cache.put("k:1", "v", 1s);
  pass(500ms);
  cache.put("k:1", "v", 3s);
  EXPECT_EQ(poll("k:1", 2500ms), "v");
  EXPECT_EQ(poll("k:1", 450ms), "nil");
}

TEST_F(Refresh, ReachesOneKeyOfAnMget) {
  start();
  set("k:other", "o");
  fill("k:1", 10ms, 1s);
  pass(900ms);
  EXPECT_EQ(mget({"k:other", "k:1"}), "[o, v]");
  EXPECT_EQ(mget({"k:other", "k:1"}), "[o, nil]");
  EXPECT_EQ(mget({"k:other", "k:1"}), "[o, v]");
}

TEST_F(Refresh, NeedsAFreePlace) {
  start("max_misses = 1");
  fill("k:1", 100ms, 2s);
  pass(1500ms);
  get("k:2");
  EXPECT_EQ(poll("k:1", 100ms), "v");
  set("k:2", "v");
  EXPECT_EQ(get("k:1"), "nil");
}

TEST_F(Refresh, CanBeTurnedOff) {
  start("refresh_early = false");
  fill("k:1", 10ms, 1s);
  EXPECT_EQ(poll("k:1", 980ms), "v");
}

TEST_F(Refresh, ReadThroughReloadsInTheBackground) {
  origin.rows = {{"1", "v"}};
  start("origin = 'shop'\nrows = 'q'\nload = { ttl = '1s' }");
  get("k:1");
  pass(10ms);
  EXPECT_EQ(poll("k:1", 5s), "v");
  EXPECT_EQ(total(Counter::misses), 1);
  origin.rows["1"] = "new";
  EXPECT_EQ(poll("k:1", 1s), "new");
}

TEST(EarlyRefresh, KeepsRoomForBusyKeys) {
  MarkTable table(10);
  KeyMarks followed(table);
  KeyMarks due(table);
  EarlyRefresh refresh(followed, due);
  for (size_t id = 0; id < EarlyRefresh::max_keys; ++id) {
    refresh.follow(std::to_string(id), false, Time());
  }
  refresh.follow("busy", true, Time());
  const auto questions = refresh.tick(Time() + 1s);
  EXPECT_EQ(questions.size(), EarlyRefresh::max_keys / 2 + 1);
  EXPECT_EQ(questions.back().key, "busy");
}

}  // namespace
}  // namespace seawall::proxy
