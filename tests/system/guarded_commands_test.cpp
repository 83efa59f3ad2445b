#include <gmock/gmock.h>

#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

/// How the guard treats each command that can meet it.
class Guarded : public GatewayTest {
 protected:
  /// Sends `read` on a new connection, and returns once the gateway holds it.
  Client waiter(const Command& read, const Command& first = {"ping"}) {
    const int64_t waits = figure("waits");
    Client client = connect();
    client.run(first);
    client.send(read);
    EXPECT_TRUE(figure_reaches("waits", waits + 1));
    return client;
  }

  void start_patient(const std::string& rule = "") {
    start("max_wait = '15s'\n" + rule);
    lengthen_leases(*gateway);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Guarded, all_backends(), backend_name);

TEST_P(Guarded, EveryReadWaitsForAFillFromAnotherConnection) {
  start_patient();
  EXPECT_EQ(connect().run({"mget", "p:s", "p:h"}).str(), "[nil, nil]");
  Client getex = waiter({"getex", "p:s", "px", "50000"});
  Client mget = waiter({"mget", "other", "p:s"}, {"hello", "3"});
  Client hget = waiter({"hget", "p:h", "b"});
  Client hmget = waiter({"hmget", "p:h", "a", "x"});
  Client hgetall = waiter({"hgetall", "p:h"}, {"hello", "3"});

  connect().pipeline({{"multi"},
                      {"set", "p:s", "v"},
                      {"exec"},
                      {"hset", "p:h", "a", "1"},
                      {"hset", "p:h", "b", "2"}});
  EXPECT_EQ(getex.read(), "v");
  EXPECT_EQ(mget.read_bytes(), "*2\r\n_\r\n$1\r\nv\r\n");
  EXPECT_EQ(hget.read(), "2");
  EXPECT_EQ(hmget.read().str(), "[1, nil]");
  EXPECT_EQ(hgetall.read().str(), "{a, 1, b, 2}");
  EXPECT_THAT(connect().run({"pttl", "p:s"}).integer, AllOf(Ge(1), Le(50'000)));
}

TEST_P(Guarded, APipelineOfManyReadsFromTheSocketIsStillOneBatch) {
  start_patient("max_misses = 1");
  std::vector<Command> reads;
  std::vector<Command> fill;
  for (int id = 0; id < 500; ++id) {
    reads.push_back({"hgetall", key_of(id)});
    fill.push_back({"hset", "p:0", std::to_string(id), "v"});
  }
  connect().pipeline(reads);
  EXPECT_EQ(figure("waits"), 0);

  Client reader = waiter({"hgetall", "p:0"});
  connect().pipeline(fill);
  EXPECT_EQ(reader.read().items.size(), 1000);
}

TEST_P(Guarded, AFillThatWakesAWholePipelineIsCopiedOnlyAsTheClientReads) {
  constexpr int reads = 2000;
  start_patient();
  ASSERT_EQ(connect().run({"get", "p:1"}), nil);
  Client client = connect();
  std::string pipeline;
  for (int read = 0; read < reads; ++read) pipeline += loadtest::encode({"get", "p:1"});
  client.send_bytes(pipeline);
  ASSERT_TRUE(figure_reaches("waits", reads));
  const std::string value(100'000, 'v');
  connect().run({"set", "p:1", value});
  ASSERT_TRUE(figure_reaches("coalesced", 300));
  EXPECT_FALSE(wait_until([&] { return figure("coalesced") > reads / 2; }, 300ms));

  // On a slow machine an overdue lease lets a few go.
  int filled = 0;
  for (int read = 0; read < reads; ++read) filled += client.read().text == value;
  EXPECT_GE(filled, reads - 100);
}

TEST_P(Guarded, ANilFromAKeyThatExistsIsNoMiss) {
  start();
  Client client = connect();
  client.run({"hset", "p:h", "a", "1"});
  EXPECT_EQ(client.run({"hget", "p:h", "x"}), nil);
  EXPECT_EQ(client.run({"hmget", "p:h", "x", "y"}).str(), "[nil, nil]");
  EXPECT_TRUE(client.run({"get", "p:h"}).is_error());
  EXPECT_EQ(client.run({"mget", "p:h"}).str(), "[nil]");
  // Redis's reply to MGET does not tell a key of another type from a missing one.
  EXPECT_EQ(figure("misses"), backend ? 1 : 0);
}

TEST_P(Guarded, AConnectionRunsOnBehindItsWaitingReadAndKeepsItsOrder) {
  start_patient();
  connect().run({"get", "p:1"});
  Client client = waiter({"get", "p:1"});
  const std::string db = GetParam() == BackendKind::cluster ? "0" : "1";
  client.send({"select", db});
  client.send({"set", "flag", "up"});
  client.half_close();
  Client other = connect();
  other.run({"select", db});
  ASSERT_TRUE(wait_until([&] { return other.run({"get", "flag"}) == "up"; }));
  connect().run({"set", "p:1", "v"});
  EXPECT_EQ(client.read_to_end(), "$1\r\nv\r\n+OK\r\n+OK\r\n");
}

TEST_P(Guarded, AReadNeverSeesTheEffectOfALaterWriteThatIsNoFill) {
  start_patient();
  connect().run({"mget", "p:1", "p:2"});
  const auto replies = connect().pipeline({{"get", "p:1"},
                                           {"incr", "p:1"},
                                           {"hgetall", "p:2"},
                                           {"hset", "p:2", "f", "v"},
                                           {"expire", "p:2", "100"}});
  EXPECT_EQ(replies[0], nil);
  EXPECT_EQ(replies[2].str(), "[f, v]");
}

TEST_P(Guarded, TransactionsAndWatchersAreNeitherHeldNorAnswered) {
  start(shop(1) + "load = { ttl = '1m' }\nid = 'integer'\nabsent = 'error'");
  Client client = connect();
  for (const char* key : {"p:1", "p:x"}) {
    EXPECT_EQ(client.pipeline({{"multi"}, {"get", key}, {"exec"}})[2].str(), "[nil]");
  }
  EXPECT_EQ(client.pipeline({{"watch", "w"}, {"get", "p:1"}, {"unwatch"}})[1], nil);
  EXPECT_EQ(client.run({"get", "p:1"}), "body 1");
}

TEST_P(Guarded, JitterAppliesInsideATransactionAndOnlyUnderTheRule) {
  start("jitter = 1");
  Client client = connect();
  const std::string long_ttl = "1000000000";
  const auto shortened = [&](const std::string& key) {
    return client.run({"ttl", key}).integer < 1'000'000'000 - 60;
  };
  client.pipeline({{"multi"},
                   {"setex", "p:{t}setex", long_ttl, "v"},
                   {"set", "p:{t}expire", "v"},
                   {"expire", "p:{t}expire", long_ttl},
                   {"set", "p:{t}lock", "v", "nx", "ex", long_ttl},
                   {"set", "{t}other", "v", "ex", long_ttl},
                   {"exec"}});
  EXPECT_TRUE(shortened("p:{t}setex"));
  EXPECT_TRUE(shortened("p:{t}expire"));
  EXPECT_FALSE(shortened("p:{t}lock"));
  EXPECT_FALSE(shortened("{t}other"));
  EXPECT_EQ(client.run({"setex", "p:1", "0", "v"}), "-ERR invalid expire time in 'setex' command");
  if (GetParam() == BackendKind::cluster) return;
  client.pipeline(
      {{"multi"}, {"select", "1"}, {"set", "p:elsewhere", "v", "ex", long_ttl}, {"exec"}});
  EXPECT_FALSE(shortened("p:elsewhere"));
}

TEST_P(Guarded, NoReplyBypassesTheAcl) {
  start(shop(2) + "load = { ttl = '1m' }");
  Client client = connect();
  client.run({"acl", "setuser", "app", "on", ">pw", "~p:1", "+get", "+setex", "+multi", "+exec"});
  client.run({"auth", "app", "pw"});
  EXPECT_EQ(client.run({"get", "p:1"}), "body 1");
  EXPECT_TRUE(client.run({"get", "p:2"}).text.starts_with("NOPERM"));
  EXPECT_EQ(client.run({"setex", "p:1", "100", "v"}), "OK");
  EXPECT_EQ(client.pipeline({{"multi"}, {"setex", "p:1", "100", "v"}, {"exec"}})[2].str(), "[OK]");
}

TEST_P(Guarded, ADeleteOfAMissingKeyClearsItsAbsence) {
  start(shop(1) + "load = { ttl = '1m', absent_ttl = '1h' }");
  Client client = connect();
  EXPECT_EQ(client.run({"mget", "p:2", "p:3", "p:4", "p:5"}).str(), "[nil, nil, nil, nil]");
  database->run("INSERT INTO product VALUES (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e')");
  client.pipeline({{"del", "p:2"},
                   {"multi"},
                   {"unlink", "p:3"},
                   {"exec"},
                   {"multi"},
                   {"getdel", "p:4"},
                   {"exec"}});
  EXPECT_EQ(client.run({"mget", "p:2", "p:3", "p:4", "p:5"}).str(), "[b, c, d, nil]");
  client.run({"flushall"});
  EXPECT_EQ(client.run({"get", "p:5"}), "e");
}

TEST_P(Guarded, AWriterAlwaysReadsItsOwnUpdateAmongOtherLoads) {
  start(shop(1) + "load = { ttl = '1m' }");
  database->run("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF");
  std::atomic<bool> done = false;
  together(4, [&](Client& client, int number) {
    while (number > 0 && !done) client.pipeline({{"del", "p:1"}, {"get", "p:1"}});
    for (int version = 0; number == 0 && version < 100; ++version) {
      database->run("UPDATE product SET body = " + std::to_string(version));
      client.run({"del", "p:1"});
      EXPECT_EQ(client.run({"get", "p:1"}), std::to_string(version));
    }
    done = true;
  });
}

TEST_P(Guarded, WarmsFromAQueryAFileOfIdsAndACsvFile) {
  const std::string load = shop(2000) + "load = { ttl = '1000s' }\n";
  const auto ids = folder.write("ids.txt",
                                "\xef\xbb\xbf"
                                "3\r\n\r\n 4 \r\n99999\r\n");
  const auto csv =
      folder.write("hot.csv", "key,value,ttl\r\nc:1,\"a,b\",100\r\nc:2,x,\r\nlock,y,\r\n");
  start(load + "warm = { ids = 'SELECT id FROM product WHERE id <= 1200' }\n" +
        "[[rule]]\nmatch = 'i:*'\n" + load + "warm = { ids_file = '" + ids.string() + "' }\n" +
        "[[rule]]\nmatch = 'c:*'\nwarm = { file = '" + csv.string() + "' }");
  Client client = connect();
  EXPECT_EQ(client.run({"dbsize"}), 1204);
  EXPECT_EQ(client.run({"mget", "p:1200", "i:4", "c:1", "lock"}).str(),
            "[body 1200, body 4, a,b, nil]");
  EXPECT_THAT(client.run({"ttl", "c:1"}).integer, AllOf(Ge(60), Le(100)));
  EXPECT_EQ(client.run({"ttl", "c:2"}), -1);
  EXPECT_EQ(figure("misses"), 0);
}

TEST_P(Guarded, WarmingUndoesNoWriteAndNoDelete) {
  const auto csv = folder.write("hot.csv", "p:1,a\np:2,b\np:3,c\np:4,old\np:5,old\n");
  const Server server =
      start_gateway("[[rule]]\nmatch = 'p:*'\nwarm = { rate = 1, file = '" + csv.string() + "' }");
  Client client = server.connect();
  client.pipeline({{"set", "p:4", "new"}, {"del", "p:5"}});
  ASSERT_TRUE(
      wait_until([&] { return server.process().output().find("warmed") != std::string::npos; }));
  EXPECT_EQ(client.run({"mget", "p:3", "p:4", "p:5"}).str(), "[c, new, nil]");
}

}  // namespace
}  // namespace seawall::test
