#include <gtest/gtest.h>

#include "tests/system/data/data_set.h"

namespace seawall::test {
namespace {

TEST(FieldDeadlines, AreSetReadAndCleared) {
  const Server node = start_node();
  Client client = node.connect();
  const auto run = [&](const Command& command) { return client.run(command).str(); };
  run({"hset", "h", "a", "1", "b", "2", "c", "3"});
  EXPECT_EQ(run({"hexpireat", "h", "4102444800", "fields", "3", "a", "b", "x"}), "[1, 1, -2]");
  EXPECT_EQ(run({"hexpire", "h", "500", "gt", "fields", "2", "a", "c"}), "[0, 0]");
  run({"hincrby", "h", "a", "1"});
  run({"hset", "h", "b", "new"});
  run({"copy", "h", "copy"});
  EXPECT_EQ(run({"hexpiretime", "copy", "fields", "3", "a", "b", "x"}), "[4102444800, -1, -2]");
  EXPECT_EQ(run({"hpersist", "h", "fields", "2", "a", "b"}), "[1, -1]");
  EXPECT_EQ(run({"hsetex", "h", "fnx", "ex", "9", "fields", "1", "a", "9"}), "0");
  EXPECT_EQ(run({"hgetdel", "h", "fields", "2", "a", "x"}), "[2, nil]");
  EXPECT_EQ(run({"hexpire", "h", "0", "fields", "2", "b", "c"}), "[2, 2]");
  EXPECT_EQ(run({"exists", "h"}), "0");
}

TEST(FieldDeadlines, FieldsGoWithoutBeingRead) {
  const Server node = start_node();
  Client client = node.connect();
  client.pipeline({{"multi"},
                   {"hsetex", "h", "px", "20", "fields", "1", "a", "1"},
                   {"hsetex", "h", "px", "150", "fields", "1", "b", "2"},
                   {"rename", "h", "moved"},
                   {"exec"}});
  EXPECT_TRUE(wait_until([&] { return client.run({"dbsize"}) == 0; }));
}

TEST(FieldDeadlines, RepliesAreThoseOfRedis8) {
  if (!std::getenv("REDIS_8")) GTEST_SKIP() << "set REDIS_8";
  const Server node = start_node();
  const Server redis = start_peer("REDIS_8");
  const std::vector<std::string_view> grammars{
      "hset h0|h1 a|b|c 1|2",
      "hincrby h0|h1 a|b|c 1",
      "hdel h0|h1 a|b|c",
      "hpexpireat h0|h1 %future|%future|1 [ nx|xx|gt|lt ] fields 2 a|b b|c",
      "hpersist|hpexpiretime|hexpiretime|hgetdel h0|h1 fields 2 a|b b|c",
      "hgetex h0|h1 pxat %future|1 fields 1 a|b|c",
      "hgetex h0|h1 [ persist ] fields 1 a|b|c",
      "hsetex h0|h1 [ fnx|fxx ] pxat %future|1 fields 2 a 1 b|c 2",
      "hsetex h0|h1 [ keepttl ] fields 1 a|b|c 3"};
  CommandMaker maker(1);
  std::vector<Command> commands;
  while (commands.size() < 3000) {
    commands.push_back(maker.make(
        {.grammar = grammars[maker.below(grammars.size())], .mistakes = Mistakes::none}));
  }
  const auto expected = redis.connect().pipeline(commands);
  const auto actual = node.connect().pipeline(commands);
  for (size_t at = 0; at < commands.size(); ++at) {
    ASSERT_EQ(actual[at], expected[at]) << testing::PrintToString(commands[at]);
  }
}

}  // namespace
}  // namespace seawall::test
