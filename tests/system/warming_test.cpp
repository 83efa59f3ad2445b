#include <gmock/gmock.h>

#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

const std::string load = "load = { ttl = '1h' }\n";

using Warming = GatewayTest;
INSTANTIATE_TEST_SUITE_P(On, Warming, testing::Values(BackendKind::embedded), backend_name);

TEST_P(Warming, RunsOnAScheduleAndLeavesNewerValues) {
  start(shop(3) + load + "warm = { ids = 'SELECT id FROM product', every = '50ms' }");
  Client client = connect();
  client.run({"set", "p:1", "newer"});
  database->run("INSERT INTO product VALUES (4, 'four')");
  ASSERT_TRUE(figure_reaches("warmings", figure("warmings") + 2));
  EXPECT_EQ(client.run({"exists", "p:4"}), 1);
  EXPECT_EQ(client.run({"get", "p:1"}), "newer");
}

TEST_P(Warming, RunsOnDemand) {
  start("warm = { file = '" + folder.write("hot.csv", "p:1,one\n").string() + "' }");
  Client client = connect();
  client.run({"flushall"});
  EXPECT_EQ(client.run({"seawall", "warm", "p:*"}), "OK");
  ASSERT_TRUE(figure_reaches("warmings", 2));
  EXPECT_EQ(client.run({"get", "p:1"}), "one");
}

TEST_P(Warming, PinnedKeysAreReloadedThoughNobodyReadsThem) {
  start(shop(3) + "load = { ttl = '" + std::to_string(slowdown) +
        "s' }\nwarm = { ids = 'SELECT id FROM product', pin = true }");
  Client client = connect();
  EXPECT_FALSE(wait_until([&] { return client.run({"exists", "p:1"}) == 0; }, 1300ms * slowdown));
  database->run("UPDATE product SET body = 'new'");
  EXPECT_TRUE(wait_until([&] { return client.run({"get", "p:1"}) == "new"; }));
  EXPECT_EQ(figure("misses"), 0);
}

TEST_P(Warming, TheNextRunStartsWithTheHotKeysOfThisOne) {
  start(shop(9) + load + "warm = {}");
  connect().pipeline({{"get", "p:7"}, {"get", "p:7"}, {"get", "p:2"}, {"get", "session:secret"}});
  EXPECT_EQ(connect().run({"seawall", "hotkeys"}).str(), "[[p:7, 2], [p:2, 1]]");
  connect().run({"get", "p:not UTF-8 \xe9"});
  gateway->process().stop();
  gateway->restart();
  ASSERT_TRUE(logs("Ready"));
  EXPECT_EQ(connect().run({"exists", "p:7", "p:2", "p:1"}), 2);
}

using SeawallCommand = GatewayTest;
INSTANTIATE_TEST_SUITE_P(On, SeawallCommand,
                         testing::Values(BackendKind::embedded, BackendKind::standalone),
                         backend_name);

TEST_P(SeawallCommand, ReportsAndRebuilds) {
  start(shop(3) + load + "filter = { max_lag = '1h' }");
  Client client = connect();
  database->run("INSERT INTO product VALUES (4, 'four')");
  EXPECT_EQ(client.run({"SEAWALL", "REBUILD", "p:*"}), "OK");
  ASSERT_TRUE(figure_reaches("filter_builds", 2));
  EXPECT_EQ(client.run({"get", "p:4"}), "four");
  EXPECT_THAT(client.run({"seawall", "stats"}).str(), HasSubstr("match, p:*, db, 0, reads, 1"));
  EXPECT_THAT(client.run({"seawall", "explain", "p:4"}).text, HasSubstr("read-through"));

  EXPECT_THAT(client.run({"seawall", "warm", "0"}).str(), HasSubstr("has no warm"));
  EXPECT_THAT(client.run({"seawall", "warm", "q:*"}).str(), HasSubstr("does not exist"));
  EXPECT_THAT(client.run({"seawall", "hotkeys", "-1"}).str(), StartsWith("-ERR"));
  EXPECT_THAT(client.run({"seawall", "nonsense"}).str(), StartsWith("-ERR unknown subcommand"));
  const auto replies = client.pipeline({{"multi"}, {"seawall", "stats"}, {"exec"}});
  EXPECT_THAT(replies[2].str(), StartsWith("-EXECABORT"));
}

TEST(SeawallCommandAcl, ItIsForAdminsOnly) {
  const Server gateway = start_gateway();
  Client client = gateway.connect();
  EXPECT_EQ(client.run({"seawall", "hotkeys"}).str(), "[]");
  client.run({"acl", "setuser", "app", "on", ">secret", "~*", "+@all", "-@admin"});
  client.run({"auth", "app", "secret"});
  EXPECT_THAT(client.run({"seawall", "hotkeys"}).str(), StartsWith("-NOPERM"));
}

}  // namespace
}  // namespace seawall::test
