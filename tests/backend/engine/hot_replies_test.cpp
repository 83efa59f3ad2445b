#include "tests/backend/engine/engine_fixture.h"

namespace seawall::backend {
namespace {

using test::Command;

class HotKey : public EngineTest {
 protected:
  /// The reply to `read` after `change`, which comes right behind enough reads to make it hot.
  std::string after(const Command& change, const Command& read) {
    std::vector<Command> commands(100, read);
    commands.insert(commands.end(), {change, read});
    return client.pipeline(commands).back().str();
  }
};

TEST_F(HotKey, ShowsEveryKindOfChangeAtOnce) {
  const std::vector<std::pair<Command, std::string>> changes{
      {{"set", "k", "new"}, "new"},
      {{"append", "k", "er"}, "older"},
      {{"setbit", "k", "2", "0"}, "Old"},
      {{"mset", "other", "1", "k", "new"}, "new"},
      {{"eval", "redis.call('set', 'k', 'new')", "0"}, "new"},
      {{"del", "k"}, "nil"},
      {{"rename", "k", "other"}, "nil"},
      {{"move", "k", "1"}, "nil"},
      {{"pexpire", "k", "-1"}, "nil"},
      {{"swapdb", "0", "2"}, "nil"},
      {{"flushall"}, "nil"},
      {{"select", "3"}, "nil"}};
  for (const auto& [change, expected] : changes) {
    run({"set", "k", "old"});
    EXPECT_EQ(after(change, {"get", "k"}), expected) << change[0];
  }
}

TEST_F(HotKey, AnswersEachReadAndProtocolInItsOwnForm) {
  run({"hset", "h", "f", "1", "g", "2"});
  EXPECT_EQ(after({"hget", "h", "g"}, {"hget", "h", "f"}), "1");
  EXPECT_EQ(after({"hdel", "h", "g"}, {"hmget", "h", "f", "g"}), "[1, nil]");
  EXPECT_EQ(after({"hello", "3"}, {"hgetall", "h"}), "{f, 1}");
  const std::string large(100'000, 'v');
  run({"set", "k", large});
  EXPECT_EQ(after({"ping"}, {"get", "k"}), large);
}

TEST_F(HotKey, IsNotServedPastItsDeadline) {
  for (int round = 0; round < 20; ++round) {
    client.pipeline({{"set", "k", "v", "px", "3"}});
    client.pipeline(std::vector<Command>(40, {"get", "k"}));
    engine.advance_clock(4);
    EXPECT_EQ(run({"get", "k"}), test::nil);
  }
}

TEST_F(HotKey, StillCountsAsUsed) {
  run({"set", "k", "v"});
  const std::vector<Command> reads(100, {"get", "k"});
  client.pipeline(reads);
  engine.advance_clock(1'000'000);
  client.pipeline(reads);
  EXPECT_EQ(info("keyspace_hits"), 200);
  EXPECT_LT(run({"object", "idletime", "k"}).integer, 500);
}

}  // namespace
}  // namespace seawall::backend
