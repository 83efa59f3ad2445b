#include <gtest/gtest.h>

#include <set>

#include "tests/support/servers.h"

// What comparing replies with Redis's cannot show: order, randomness, cursors and damaged input.
namespace seawall::test {
namespace {

class Collections : public testing::Test {
 protected:
  Reply run(const Command& command) { return client_.run(command); }

 private:
  Server node_ = start_node();
  Client client_ = node_.connect();
};

TEST_F(Collections, SmallOnesKeepTheOrderThatClientsSeeInRedis) {
  run({"hset", "h", "z", "1", "a", "2", "m", "3"});
  run({"hset", "h", "z", "longer"});
  EXPECT_EQ(run({"hgetall", "h"}).str(), "[z, longer, a, 2, m, 3]");
  run({"sadd", "s", "70000", "-5", "5000000000", "3"});
  EXPECT_EQ(run({"smembers", "s"}).str(), "[-5, 3, 70000, 5000000000]");
}

TEST_F(Collections, EncodingsChangeAtRedissThresholds) {
  for (int i = 1; i <= 513; ++i) {
    const std::string number = std::to_string(i);
    run({"hset", "h", number, "v"});
    run({"sadd", "s", number});
    run({"zadd", "z", number, number});
    ASSERT_EQ(run({"object", "encoding", "h"}), i <= 512 ? "listpack" : "hashtable");
    ASSERT_EQ(run({"object", "encoding", "s"}), i <= 512 ? "intset" : "hashtable");
    ASSERT_EQ(run({"object", "encoding", "z"}), i <= 128 ? "listpack" : "skiplist");
  }
}

TEST_F(Collections, RandomPicksAreDistinctAndReachEveryMember) {
  for (const size_t size : {20, 200}) {
    const std::string key = std::to_string(size);
    for (size_t i = 0; i < size; ++i) run({"sadd", key, "m" + std::to_string(i)});
    for (const size_t count : {size / 5, size - 1}) {
      std::set<std::string> reached;
      for (int round = 0; round < 200; ++round) {
        std::set<std::string> picked;
        const auto reply = run({"srandmember", key, std::to_string(count)});
        for (const auto& member : reply.items) picked.insert(member.text);
        ASSERT_EQ(picked.size(), count);
        reached.merge(picked);
      }
      EXPECT_EQ(reached.size(), size);
    }
    const auto popped = run({"spop", key, "7"});
    for (const auto& member : popped.items) EXPECT_EQ(run({"sismember", key, member.text}), 0);
    EXPECT_EQ(run({"scard", key}), static_cast<int64_t>(size) - 7);
  }
}

TEST_F(Collections, AScanMeetsEveryFieldWhileTheHashGrows) {
  for (int i = 0; i < 1000; ++i) run({"hset", "h", "old" + std::to_string(i), "v"});
  std::set<std::string> seen;
  std::string cursor = "0";
  int calls = 0;
  do {
    const auto page = run({"hscan", "h", cursor, "match", "old*"});
    cursor = page[0].text;
    for (size_t i = 0; i < page.items[1].items.size(); i += 2) seen.insert(page[1][i].text);
    for (int i = 0; i < 8; ++i) run({"hset", "h", std::to_string(calls * 8 + i), "v"});
    ++calls;
  } while (cursor != "0");
  EXPECT_EQ(seen.size(), 1000);
  EXPECT_GT(calls, 20);
}

TEST_F(Collections, ApproximateTrimsDropWholeBlocksUpToTheirLimit) {
  for (int i = 0; i < 350; ++i) run({"xadd", "x", "*", "f", "v"});
  EXPECT_EQ(run({"xtrim", "x", "maxlen", "~", "10", "limit", "150"}), 100);
  EXPECT_EQ(run({"xtrim", "x", "maxlen", "~", "10"}), 200);
  EXPECT_EQ(run({"xtrim", "x", "maxlen", "10"}), 40);
}

TEST_F(Collections, CountersPassTheirSelfTest) { EXPECT_EQ(run({"pfselftest"}), "OK"); }

TEST_F(Collections, ADamagedCounterIsRefusedAndLeftAsItWas) {
  run({"pfadd", "c", "a", "b"});
  run({"append", "c", "\x7f"});
  const auto before = run({"get", "c"});
  EXPECT_EQ(run({"pfcount", "c"}), "-INVALIDOBJ Corrupted HLL object detected");
  EXPECT_EQ(run({"pfmerge", "c"}), "-INVALIDOBJ Corrupted HLL object detected");
  EXPECT_EQ(run({"get", "c"}), before);
}

TEST_F(Collections, RestoreKeepsWhatIsThereUnlessThePayloadIsSound) {
  run({"rpush", "l", "a", "b"});
  const std::string payload = run({"dump", "l"}).text;
  EXPECT_EQ(run({"restore", "l", "0", payload}), "-BUSYKEY Target key name already exists.");
  EXPECT_EQ(run({"restore", "l", "0", "x" + payload, "replace"}),
            "-ERR DUMP payload version or checksum are wrong");
  EXPECT_EQ(run({"llen", "l"}), 2);
  EXPECT_EQ(run({"restore", "copy", "4102444800000", payload, "absttl"}), "OK");
  EXPECT_EQ(run({"pexpiretime", "copy"}), int64_t{4102444800000});
  EXPECT_EQ(run({"restore", "l", "1", payload, "absttl", "replace"}), "OK");
  EXPECT_EQ(run({"exists", "l"}), 0);
}

}  // namespace
}  // namespace seawall::test
