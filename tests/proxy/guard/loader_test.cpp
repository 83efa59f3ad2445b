#include "proxy/config/id_limit.h"
#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class ReadThrough : public GuardTest {
 protected:
  void start(const std::string& load = "ttl = '10m'", const std::string& more = "") {
    origin.rows = {{"1", "one"}, {"7", "seven"}};
    GuardTest::start("origin = 'shop'\nrows = 'q'\nload = { " + load + " }\n" + more);
  }
  Answer settled(const Answer& answer) {
    pass(20ms);
    return answer;
  }
};

TEST_F(ReadThrough, ACrowdMakesOneLoad) {
  start();
  auto answers = crowd(100, "k:1");
  pass(1ms);
  answers.push_back(get("k:1"));
  pass(5ms);
  answers.push_back(late_miss("k:1"));
  pass(20ms);
  EXPECT_EQ(count(answers, "one"), 102);
  EXPECT_EQ(origin.loads, std::vector<size_t>{1});
  EXPECT_TRUE(cache.has("k:1"));
}

TEST_F(ReadThrough, MissesAreBatchedWithinMaxQueries) {
  start();
  origin.peak_queries = 0;
  const auto answers = spread(1700, 100);
  pass(50ms);
  EXPECT_EQ(count(answers, "nil"), 1700);
  EXPECT_EQ(origin.loads, (std::vector<size_t>{500, 500, 500, 200}));
  EXPECT_EQ(origin.peak_queries, 2);
}

TEST_F(ReadThrough, ATrickleFromManyConnectionsIsGathered) {
  start();
  origin.latency = 10us;
  for (size_t id = 100; id < 600; ++id) {
    spread(1, id);
    pass(200us);
  }
  EXPECT_LT(origin.loads.size(), 30);
}

TEST_F(ReadThrough, ALoneReaderIsNotKeptWaitingForOthers) {
  start();
  origin.latency = 10us;
  Caller& caller = connect();
  get(caller, "k:100");
  pass(10ms);
  get(caller, "k:101");
  pass(10ms);
  for (int id = 102; id < 110; ++id) {
    const Answer answer = get(caller, "k:" + std::to_string(id));
    pass(10us);
    EXPECT_EQ(answer, "nil");
  }
}

TEST_F(ReadThrough, MgetMixesHitsLoadsAndAbsences) {
  start("ttl = '10m'", "absent = { text = 'none' }");
  set("k:2", "cached");
  EXPECT_EQ(settled(mget({"k:1", "k:2", "k:3", "other", "k:1"})), "[one, cached, none, nil, one]");
  EXPECT_FALSE(cache.has("k:3"));
}

TEST_F(ReadThrough, AnOvertakenLoadIsNeitherStoredNorShared) {
  start();
  origin.latency = 10ms;
  const Answer early = get("k:1");
  pass(6ms);
  origin.rows["1"] = "changed";
  del("k:1");
  const Answer late = get("k:1");
  pass(5ms);
  EXPECT_EQ(early, "one");
  EXPECT_FALSE(cache.has("k:1"));
  EXPECT_EQ(settled(late), "changed");
}

TEST_F(ReadThrough, AFlushOvertakesEveryLoad) {
  start();
  get("k:1");
  pass(1ms);
  guard->on_flush(std::nullopt);
  pass(20ms);
  EXPECT_FALSE(cache.has("k:1"));
}

TEST_F(ReadThrough, AnAbsenceDoesNotAnswerALaterReader) {
  start();
  const Answer early = get("k:2");
  pass(1ms);
  origin.rows["2"] = "two";
  EXPECT_EQ(settled(get("k:2")), "two");
  EXPECT_EQ(early, "nil");
}

TEST_F(ReadThrough, AbsenceIsRememberedUntilItExpiresOrTheKeyChanges) {
  start("ttl = '10m', absent_ttl = '30s'");
  settled(mget({"k:2", "k:3"}));
  origin.rows = {{"2", "two"}, {"3", "three"}};
  EXPECT_EQ(get("k:2"), "nil");
  del("k:2");
  EXPECT_EQ(settled(get("k:2")), "two");
  pass(29s);
  EXPECT_EQ(get("k:3"), "nil");
  pass(1s);
  EXPECT_EQ(settled(get("k:3")), "three");
}

TEST_F(ReadThrough, AnErrorIsNeverNilAndNeverRemembered) {
  start("ttl = '10m', absent_ttl = '30s'");
  origin.down = true;
  EXPECT_EQ(settled(get("k:1")), "-ERR origin shop: down");
  EXPECT_EQ(settled(mget({"other", "k:1"})), "-ERR origin shop: down");
  origin.down = false;
  EXPECT_EQ(settled(get("k:1")), "one");
}

TEST_F(ReadThrough, ASlowOriginGivesAnErrorAtMaxWaitAndStillFillsTheCache) {
  start();
  origin.latency = 3s;
  Caller& caller = connect();
  const Answer answer = get(caller, "k:1");
  caller.before_flush(0);
  pass(1999ms);
  EXPECT_EQ(answer, "held");
  pass(1ms);
  EXPECT_EQ(answer, "-ERR overloaded: origin shop cannot answer within 2s");
  pass(2s);
  EXPECT_EQ(get("k:1"), "one");
}

TEST_F(ReadThrough, AnotherSpellingIsServedButNeverStored) {
  start("ttl = '10m', absent_ttl = '30s'", "id = 'integer'");
  EXPECT_EQ(settled(mget({"k:007", "k:008"})), "[seven, nil]");
  EXPECT_FALSE(cache.has("k:007"));
  origin.rows["8"] = "eight";
  EXPECT_EQ(settled(get("k:008")), "eight");
}

TEST_F(ReadThrough, LongIdsFailNoBatch) {
  start();
  EXPECT_EQ(get("k:" + std::string(max_id_bytes + 1, '1')), "nil");
  std::vector<std::string> keys;
  for (int id = 100; id < 140; ++id) keys.push_back(fmt::format("k:{:1>{}}", id, max_id_bytes));
  settled(mget(keys));
  EXPECT_EQ(origin.loads, (std::vector<size_t>{16, 16, 8}));
}

TEST_F(ReadThrough, AnMgetThatRepeatsARowPastTheLargestReplyIsRefused) {
  start();
  origin.rows["1"] = std::string(1 << 20, 'v');
  EXPECT_EQ(settled(mget(std::vector<std::string>(2000, "k:1"))),
            "-ERR the reply would be larger than 1 GB");
}

TEST_F(ReadThrough, AnMgetTooLongToHoldIsOverloadedAtOnce) {
  start("ttl = '10m'", "[[rule]]\nmatch = 'a'");
  std::vector<std::string> keys(250'001, "a");
  EXPECT_EQ(mget(keys).text().substr(0, 10), "[nil, nil,");
  keys.back() = "k:1";
  EXPECT_EQ(mget(keys).text().substr(0, 15), "-ERR overloaded");
  EXPECT_TRUE(origin.loads.empty());
}

TEST(RowReply, AnHmgetThatRepeatsAFieldPastTheLargestReplyIsRefused) {
  const Row row{.fields = {{"f", std::string(1 << 20, 'v')}}};
  const std::vector<std::string_view> words(2000, "f");
  EXPECT_EQ(row_reply({ReadKind::hmget, 0, wire::Protocol::resp2, words}, row, RowShape::hash),
            too_large_reply());
}

TEST(RecentKeys, TheOldestMakesRoom) {
  RecentKeys keys(1s, 2);
  for (const KeyDigest key : {1, 2, 1, 3}) keys.add(key, Time());
  EXPECT_TRUE(keys.contains(1, Time()));
  EXPECT_FALSE(keys.contains(2, Time()));
  EXPECT_FALSE(keys.contains(3, Time() + 1s));
}

}  // namespace
}  // namespace seawall::proxy
