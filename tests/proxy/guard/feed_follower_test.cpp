#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

using Kind = RowChange::Kind;

class ChangeFeed : public GuardTest {
 protected:
  void follow(const std::string& more = "") {
    origin_url = "postgresql://127.0.0.1:1/shop";
    origin.rows = {{"1", "one"}};
    start("origin = 'shop'\nrows = 'q'\nfeed = { publication = 'p', table = 't' }\n" + more);
    EXPECT_FALSE(guard->is_ready());
    feed().following(true);
    pass(20ms);
    EXPECT_TRUE(guard->is_ready());
  }
  FeedListener& feed() { return *guard->rules()[0]->feed_listener(); }
  void report(Kind kind, const std::string& id) {
    const RowChange change{kind, id};
    feed().changed({&change, 1}, ++serial);
  }
  void commit(Kind kind, const std::string& id = "") {
    report(kind, id);
    feed().visible(serial);
    pass(10ms);
  }
  uint64_t applied() {
    feed().applied();
    return feed().applied();
  }

  const std::string absent = "absent = { text = 'absent' }\n";
  uint64_t serial = 0;
};

TEST_F(ChangeFeed, AChangeDeletesItsKeyAndCapsASlowFill) {
  follow();
  set("k:1", "old");
  ASSERT_EQ(get("k:2"), "nil");
  commit(Kind::updated, "1");
  commit(Kind::updated, "2");
  set("k:2", "old");
  pass(100ms);
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_FALSE(cache.has("k:2"));
}

TEST_F(ChangeFeed, AChangeIsAppliedOnlyOnceTheBackendHasTakenItsDelete) {
  follow();
  set("k:1", "old");
  cache.down = true;
  commit(Kind::deleted, "1");
  pass(5s);
  EXPECT_EQ(applied(), 0);
  cache.down = false;
  pass(200ms);
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_EQ(applied(), 1);
}

TEST_F(ChangeFeed, AKeyStaysCappedUntilSelectSeesItsChange) {
  follow("load = { ttl = '1h' }");
  report(Kind::updated, "1");
  pass(1s);
  const Answer before = get("k:1");
  pass(110ms);
  EXPECT_EQ(before, "one");
  EXPECT_FALSE(cache.has("k:1"));

  origin.rows["1"] = "new";
  feed().visible(serial);
  const Answer after = get("k:1");
  pass(1s);
  EXPECT_EQ(after, "new");
  EXPECT_TRUE(cache.has("k:1"));
}

TEST_F(ChangeFeed, AnInsertionClearsACachedAbsence) {
  follow("load = { ttl = '1h', absent_ttl = '1h' }");
  get("k:2");
  pass(10ms);
  origin.rows["2"] = "two";
  commit(Kind::inserted, "2");
  const Answer answer = get("k:2");
  pass(10ms);
  EXPECT_EQ(answer, "two");
}

TEST_F(ChangeFeed, AFilterVouchesWhileItsFeedIsCurrent) {
  follow(absent + "filter = { max_lag = '1s' }");
  pass(10s);
  commit(Kind::inserted, "2");
  feed().current(loop.now());
  EXPECT_EQ(get("k:2"), "nil");
  EXPECT_EQ(get("k:3"), "absent");
  pass(1s);
  EXPECT_EQ(get("k:3"), "held");
}

TEST_F(ChangeFeed, AGapRebuildsTheFilterAndExpiresTheKeysGradually) {
  follow(absent + "filter = { max_lag = '1s' }");
  for (int id = 1000; id < 3000; ++id) cache.put("k:" + std::to_string(id), "v", {});
  pass(10s);
  origin.rows["2"] = "missed";
  feed().lost("down");
  feed().following(true);
  feed().current(loop.now());
  EXPECT_EQ(get("k:2"), "held");
  pass(100ms);
  EXPECT_EQ(get("k:3"), "absent");
  EXPECT_FALSE(cache.has("k:1000"));
  EXPECT_TRUE(cache.has("k:2999"));
  pass(1s);
  EXPECT_FALSE(cache.has("k:2999"));
}

TEST_F(ChangeFeed, ATruncationExpiresOnlyTheRulesKeys) {
  follow();
  set("k:1", "v");
  set("session", "v");
  commit(Kind::everything);
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_TRUE(cache.has("session"));
}

TEST_F(ChangeFeed, ACuckooFilterCallsADeletedRowAbsentOnlyIfItIs) {
  follow(absent + "filter = { kind = 'cuckoo', max_lag = '1h' }");
  commit(Kind::deleted, "1");
  const Answer still_there = get("k:1");
  pass(20ms);
  EXPECT_EQ(still_there, "nil");

  origin.rows.clear();
  commit(Kind::deleted, "1");
  const Answer gone = get("k:1");
  pass(20ms);
  EXPECT_EQ(gone, "absent");
}

}  // namespace
}  // namespace seawall::proxy
