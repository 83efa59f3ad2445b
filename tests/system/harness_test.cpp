#include <gtest/gtest.h>

#include "tests/support/postgres.h"
#include "tests/support/servers.h"

namespace seawall::test {
namespace {

TEST(Harness, TalksToRedisInBothProtocols) {
  const Server redis = start_redis();
  Client client = redis.connect();
  EXPECT_EQ(client.run({"get", "k"}), nil);
  EXPECT_EQ(client.run({"hset", "h", "f", "1"}), 1);
  EXPECT_EQ(client.run({"hlen", "none"}), 0);
  EXPECT_EQ(client.run({"hget", "h", "f"}), "1");
  EXPECT_NE(client.run({"hget", "h", "f"}), 1);
  EXPECT_NE(client.run({"hlen", "h"}), "1");
  EXPECT_EQ(client.run({"select", "99"}), "-ERR DB index is out of range");
  EXPECT_EQ(client.run({"hmget", "h", "f", "g"}).str(), "[1, nil]");
  EXPECT_EQ(client.pipeline({{"hello", "3"}, {"hgetall", "h"}})[1].str(), "{f, 1}");
  client.send_bytes("PING\r\nQUIT\r\n");
  EXPECT_EQ(client.read_to_end(), "+PONG\r\n+OK\r\n");
}

TEST(Harness, AServerEndsWithItsOwner) {
  const uint16_t port = start_redis().port();
  EXPECT_THROW(Client{port}, std::runtime_error);
}

TEST(Harness, AServerThatCannotStartThrows) {
  EXPECT_THROW(start_redis({"--no-such-directive", "1"}), std::runtime_error);
}

TEST(Harness, PostgresKeepsItsRowsOverARestart) {
  Postgres postgres;
  postgres.run("CREATE TABLE t AS SELECT 1 AS a, 'x' AS b");
  postgres.stop();
  postgres.start();
  EXPECT_EQ(postgres.run("SELECT * FROM t"), "1|x");
}

}  // namespace
}  // namespace seawall::test
