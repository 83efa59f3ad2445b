#include <gmock/gmock.h>

#include "tests/support/mariadb.h"
#include "tests/support/postgres.h"
#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

bool goes(Client& client, const std::string& key) {
  return wait_until([&] { return client.run({"exists", key}) == 0; });
}

using Consistency = GatewayTest;
INSTANTIATE_TEST_SUITE_P(On, Consistency,
                         testing::Values(BackendKind::embedded, BackendKind::standalone,
                                         BackendKind::cluster),
                         backend_name);

TEST_P(Consistency, EveryKindOfDeleteCapsASlowFill) {
  start();
  Client reader = connect();
  Client writer = connect();
  for (const Command& removal :
       std::vector<Command>{{"del", "p:1"}, {"unlink", "p:1"}, {"getdel", "p:1"}, {"flushall"}}) {
    ASSERT_EQ(reader.run({"get", "p:1"}), nil);
    writer.run(removal);
    reader.run({"set", "p:1", "stale", "ex", "1000"});
    EXPECT_TRUE(goes(reader, "p:1")) << removal[0];
  }
  ASSERT_EQ(reader.run({"hgetall", "p:2"}).str(), "[]");
  writer.run({"del", "p:2"});
  reader.run({"hset", "p:2", "body", "stale"});
  reader.run({"expire", "p:2", "1000"});
  EXPECT_TRUE(goes(reader, "p:2"));

  ASSERT_EQ(reader.run({"get", "p:1"}), nil);
  reader.run({"set", "p:1", "fresh", "ex", "1000"});
  EXPECT_EQ(figure("capped_fills"), 5);
}

TEST_P(Consistency, ADeleteIsRepeated) {
  start("delete_again = '500ms'");
  Client client = connect();
  client.pipeline({{"del", "p:1"}, {"set", "p:1", "read before the commit"}});
  EXPECT_TRUE(goes(client, "p:1"));
}

TEST_P(Consistency, ARowIsLoadedAsAHash) {
  shop(9);
  start(
      "origin = 'shop'\nrows = 'SELECT id, body, id * 2 AS price FROM product'\n"
      "load = { ttl = '1h', as = 'hash' }");
  Client client = connect();
  EXPECT_EQ(client.run({"hget", "p:1", "price"}), "2");
  EXPECT_EQ(client.run({"hmget", "p:2", "none", "body"}).str(), "[nil, body 2]");
  EXPECT_EQ(client.run({"hgetall", "p:3"}).str(), "[body, body 3, price, 6]");
  EXPECT_EQ(client.run({"hgetall", "p:99"}).str(), "[]");
  EXPECT_THAT(client.run({"get", "p:4"}).str(), testing::StartsWith("-WRONGTYPE"));
  EXPECT_EQ(client.run({"hlen", "p:1"}), 2);
  EXPECT_GT(client.run({"ttl", "p:1"}).integer, 3000);
}

TEST(HttpOrigin, IsReadThroughAndItsLastValueOutlivesIt) {
  const TempFolder site;
  site.write("1", "one");
  const uint16_t port = free_port();
  Process web({.command = {"/usr/bin/python3", "-m", "http.server", "--bind", "127.0.0.1",
                           std::to_string(port)},
               .folder = site.path()});
  web.wait_for_port(port);
  const Server gateway = start_gateway(
      "[origin.web]\ntimeout = '15s'\nurl = 'http://127.0.0.1:" + std::to_string(port) +
      "/{id}'\n[[rule]]\nmatch = 'p:*'\norigin = 'web'\nmax_wait = '15s'\n"
      "load = { ttl = '50ms', stale_if_error = '1h' }");
  Client client = gateway.connect();
  EXPECT_EQ(client.run({"get", "p:1"}), "one");
  EXPECT_EQ(client.run({"get", "p:2"}), nil);
  web.stop();
  ASSERT_TRUE(goes(client, "p:1"));
  EXPECT_EQ(client.run({"get", "p:1"}), "one");
  EXPECT_THAT(client.run({"get", "p:2"}).str(), testing::StartsWith("-ERR origin web"));
}

class Feeds : public GatewayTest {
 protected:
  static constexpr std::string_view table =
      "CREATE TABLE product (id INT PRIMARY KEY, body TEXT); INSERT INTO product VALUES (1, "
      "'one');";

  template <class Server>
  void changes_reach_the_cache(const Server& server, const std::string& feed) {
    origin_url = server.url();
    start(
        "origin = 'shop'\nrows = 'SELECT id, body FROM product'\nmax_wait = '15s'\n"
        "load = { ttl = '1h', absent_ttl = '1h' }\nfilter = { max_lag = '1h' }\n"
        "warm = { ids = 'SELECT id FROM product' }\nfeed = { table = 'product'" +
        feed + " }");
    Client client = connect();
    const auto becomes = [&](const std::string& key, std::string_view value) {
      return wait_until([&] { return client.run({"get", key}).str() == value; });
    };
    ASSERT_EQ(figure("feed_following"), 1) << gateway->process().output();
    EXPECT_EQ(client.run({"exists", "p:1"}), 1);
    EXPECT_EQ(client.run({"get", "p:2"}), nil);

    server.run("UPDATE product SET body = 'new'; INSERT INTO product VALUES (2, 'two')");
    EXPECT_TRUE(becomes("p:1", "new"));
    EXPECT_TRUE(becomes("p:2", "two"));
    server.run("DELETE FROM product WHERE id = 1");
    EXPECT_TRUE(becomes("p:1", "nil"));
    server.run("TRUNCATE product");
    EXPECT_TRUE(becomes("p:2", "nil"));
  }
};
INSTANTIATE_TEST_SUITE_P(On, Feeds, testing::Values(BackendKind::embedded), backend_name);

TEST_P(Feeds, FollowPostgres) {
  const Postgres server;
  server.run(std::string(table) + "CREATE PUBLICATION seawall FOR TABLE product");
  changes_reach_the_cache(server, ", publication = 'seawall'");
}

TEST_P(Feeds, FollowMariadb) {
  const Mariadb server;
  server.run(std::string(table));
  changes_reach_the_cache(server, "");
}

}  // namespace
}  // namespace seawall::test
