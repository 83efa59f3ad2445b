#include <thread>

#include "loadtest/harness/temp_folder.h"
#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class Filter : public GuardTest {
 protected:
  void start(const std::string& filter = "",
             const std::string& more = "absent = { text = 'none' }") {
    origin.rows = {{"1", "one"}, {"7", "seven"}};
    GuardTest::start("origin = 'shop'\nrows = 'q'\nfilter = { error_rate = 1e-9" + filter + " }\n" +
                     more);
  }
  Answer settled(const Answer& answer) {
    pass(20ms);
    return answer;
  }
};

TEST_F(Filter, OnlyEverReplacesAMiss) {
  start();
  cache.put("k:5", "cached", {});
  EXPECT_EQ(settled(mget({"k:5", "k:6", "k:1"})), "[cached, none, nil]");
  EXPECT_FALSE(cache.has("k:6"));
}

TEST_F(Filter, AMalformedIdIsAbsentAtOnce) {
  start("", "id = 'integer'\nabsent = 'error'");
  EXPECT_EQ(get("k:1 OR 1=1"), "-ERR absent: no row has this id");
  EXPECT_EQ(mget({"k:1", "k:x"}), "-ERR absent: no row has this id");
  EXPECT_EQ(get("k:1"), "nil");
  EXPECT_TRUE(origin.lookups.empty());
}

TEST_F(Filter, AHashReadGetsNoMarker) {
  start();
  EXPECT_EQ(settled(read(connect(), ReadKind::hget, {"k:2"})), "nil");
}

TEST_F(Filter, ARowIsVisibleTheMomentItIsCommitted) {
  start();
  const Answer before = get("k:2");
  pass(1ms);
  origin.rows["2"] = "two";
  EXPECT_EQ(settled(get("k:2")), "nil");
  EXPECT_EQ(before, "none");
  get("k:2");
  pass(20ms);
  EXPECT_EQ(origin.lookups.size(), 2);
}

TEST_F(Filter, LookUpsStartEvery10msWithAtMost1000Ids) {
  start();
  const auto answers = spread(2500, 100);
  pass(19ms);
  EXPECT_EQ(origin.lookups, (std::vector<size_t>{1000, 1000}));
  pass(5ms);
  EXPECT_EQ(count(answers, "none"), 2500);
}

TEST_F(Filter, VouchesOnlyWithinMaxLagOfARebuild) {
  start(", kind = 'cuckoo', max_lag = '5s', rebuild = '8s'");
  EXPECT_EQ(get("k:2"), "none");
  origin.rows["3"] = "three";
  pass(5s);
  EXPECT_EQ(get("k:2"), "held");
  pass(3s);
  EXPECT_EQ(get("k:2"), "none");
  EXPECT_EQ(get("k:3"), "nil");
}

TEST_F(Filter, AWriteAddsItsIdAndADeleteLeavesIt) {
  start(", kind = 'cuckoo', max_lag = '1h'");
  for (int again = 0; again < 100; ++again) set("k:2", "v");
  del("k:2");
  del("k:1");
  EXPECT_EQ(mget({"k:1", "k:2", "k:3"}), "[nil, nil, none]");
}

TEST_F(Filter, AWriteDuringARebuildIsKept) {
  start(", max_lag = '1h', rebuild = '1s'");
  origin.latency = 200ms;
  pass(1300ms);
  set("k:2", "v", 1ms);
  pass(200ms);
  EXPECT_EQ(get("k:2"), "nil");
}

TEST_F(Filter, AnotherSpellingIsAlwaysConfirmed) {
  start(", max_lag = '1h'");
  EXPECT_EQ(settled(mget({"k:007", "k:008"})), "[nil, none]");
}

TEST_F(Filter, AnInexactCollationIsAlwaysConfirmed) {
  origin.id_type = IdType::inexact;
  start(", max_lag = '1h'");
  EXPECT_EQ(get("k:2"), "held");
}

TEST_F(Filter, RejectsNothingWhileItCanNeitherVouchNorConfirm) {
  origin.down = true;
  start();
  EXPECT_EQ(get("k:2"), "nil");
  origin.down = false;
  pass(1s);
  EXPECT_EQ(settled(get("k:3")), "none");
  origin.down = true;
  EXPECT_EQ(settled(get("k:4")), "nil");
}

TEST_F(Filter, ASlowLookUpEndsInOverload) {
  start();
  origin.latency = 5s;
  const Answer answer = get("k:2");
  pass(2s);
  EXPECT_EQ(answer, "nil");
  EXPECT_EQ(total(Counter::overloads), 1);
}

TEST_F(Filter, AConfirmedRowIsThenLoaded) {
  start("", "load = { ttl = '1m' }");
  origin.rows["2"] = "two";
  EXPECT_EQ(settled(mget({"k:2", "k:3"})), "[two, nil]");
  EXPECT_EQ(origin.loads, std::vector<size_t>{1});
}

TEST_F(Filter, AFileIsTheTruthAndIsReadAgainWhenItChanges) {
  const loadtest::TempFolder folder;
  const auto file = folder.write("ids.txt", " 1 \r\n007\r\n");
  GuardTest::start(
      "id = 'integer'\nabsent = { hex = '6e6f' }\nfilter = { error_rate = 1e-9, file = '" +
      file.string() + "' }");
  EXPECT_EQ(mget({"k:01", "k:7", "k:2"}), "[nil, nil, no]");
  folder.write("ids.txt", "2\n");
  pass(300ms);
  EXPECT_EQ(mget({"k:2", "k:1"}), "[nil, no]");
  std::filesystem::remove(file);
  pass(300ms);
  EXPECT_EQ(get("k:3"), "nil");
}

TEST(DigestSet, AFullBucketMakesRoom) {
  DigestSet set(8);
  for (KeyDigest digest = 1; digest <= 8; ++digest) set.add(digest);
  set.add(8);
  set.remove(8);
  EXPECT_FALSE(set.contains(8));
  set.add(9);
  for (KeyDigest digest = 1; digest < 8; ++digest) EXPECT_TRUE(set.contains(digest));
  set.add(10);
  EXPECT_TRUE(set.contains(10));
}

TEST(IdFilter, NoThreadLosesAWriteToARebuildThatHadBegun) {
  RuleConfig config;
  config.filter = FilterConfig{.error_rate = 1e-9};
  const FakeExecutor clock;
  IdFilter filter(config);
  for (int round = 0; round < 20; ++round) {
    filter.begin_rebuild(clock.now());
    std::array<std::jthread, 3> writers;
    for (size_t writer = 0; writer < writers.size(); ++writer) {
      writers[writer] = std::jthread([&filter, &clock, round, writer] {
        for (int count = 0; count < 200; ++count) {
          const std::string id = fmt::format("{} {} {}", round, writer, count);
          filter.add(id);
          EXPECT_EQ(filter.judge(id, clock), Verdict::pass);
        }
      });
    }
    EXPECT_TRUE(filter.commit_rebuild(IdType::bytes).ok());
  }
  EXPECT_EQ(filter.size().ids, 600);
}

}  // namespace
}  // namespace seawall::proxy
