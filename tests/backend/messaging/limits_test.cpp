// What one client may make the server keep, or do for others.

#include <gmock/gmock.h>

#include "tests/backend/engine/engine_fixture.h"

namespace seawall::backend {
namespace {

using test::Client;
using test::nil;
using testing::HasSubstr;
using ClientLimits = EngineTest;

constexpr size_t megabyte = 1 << 20;

TEST_F(ClientLimits, PatternsPastTheLimitAreAllRefusedUntilOthersGo) {
  Client subscriber = connect();
  const std::string fifth(megabyte / 5, 'p');
  for (const char* start : {"1", "2", "3", "4"}) subscriber.run({"psubscribe", start + fifth});
  EXPECT_EQ(subscriber.run({"psubscribe", "4" + fifth})[2], 4);
  EXPECT_THAT(subscriber.run({"psubscribe", "a", fifth + "*"}).text, HasSubstr("1 MB"));
  EXPECT_EQ(run({"pubsub", "numpat"}), 4);
  subscriber.run({"punsubscribe", "1" + fifth});
  EXPECT_EQ(subscriber.run({"psubscribe", fifth + "*"})[2], 4);
}

TEST_F(ClientLimits, ALongChannelIsNotMatchedAgainstManyPatterns) {
  Client subscriber = connect();
  for (int pattern = 0; pattern < 200; ++pattern)
    subscriber.run({"psubscribe", "*" + std::to_string(pattern) + "*"});
  EXPECT_EQ(run({"publish", std::string(10'000, 'c') + "7", "m"}), 1);
  EXPECT_THAT(run({"publish", std::string(megabyte, 'c'), "m"}).text, HasSubstr("too long"));
}

TEST_F(ClientLimits, AMessageFindsItsPatternsAmongThoseThatStartAlike) {
  Client subscriber = connect();
  for (const char* pattern :
       {"*s", "n*", "ne?s", "ne*x", "nest*", "news", "news?*", "\\news", "o*"})
    subscriber.run({"psubscribe", pattern});
  EXPECT_EQ(run({"publish", "nothing", ""}), 1);
  EXPECT_EQ(subscriber.read()[1], "n*");
  subscriber.run({"punsubscribe", "ne*x"});
  EXPECT_EQ(run({"publish", "news", ""}), 5);
}

TEST_F(ClientLimits, TooMuchToWatchFailsTheTransaction) {
  EXPECT_THAT(run({"watch", "k", std::string(64 * megabyte, 'k')}).text, HasSubstr("64 MB"));
  EXPECT_EQ(client.pipeline({{"multi"}, {"ping"}, {"exec"}}).back(), nil);
  EXPECT_EQ(run({"watch", "k"}), "OK");
}

TEST_F(ClientLimits, TooManyKeysAreServedButNotWaitedFor) {
  test::Command pop(100'002, "list");
  pop.front() = "blpop";
  pop.emplace_back("0");
  EXPECT_THAT(run(pop).text, HasSubstr("at most 100000 keys"));
  run({"rpush", "list", "item"});
  EXPECT_EQ(run(pop)[1], "item");
}

TEST_F(ClientLimits, ALongTrackedKeyCountsAsSeveral) {
  const std::string key(4096, 'k');
  run({"config", "set", "tracking-table-max-keys", "10"});
  client.pipeline({{"hello", "3"}, {"client", "tracking", "on"}, {"get", key}});
  EXPECT_EQ(client.read()[1][0], key);
}

TEST_F(ClientLimits, NamesThatOthersWouldPayForAreBounded) {
  const std::string name(5000, 'n');
  test::Command many(2000, "cluster");
  many[0] = "command";
  many[1] = "info";
  for (const test::Command& command : {many,
                                       {"command", "list", "filterby", "pattern", name},
                                       {"client", "setname", name},
                                       {"hello", "2", "setname", name},
                                       {"client", "tracking", "on", "bcast", "prefix", name}}) {
    EXPECT_THAT(run(command).text, HasSubstr("at most")) << command[1];
  }
  const std::string id = run({"client", "id"}).str();
  EXPECT_THAT(run({"client", "list", "id", id, id}).text, Not(HasSubstr("\nid=")));
}

}  // namespace
}  // namespace seawall::backend
