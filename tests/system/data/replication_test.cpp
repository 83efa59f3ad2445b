#include <gmock/gmock.h>

#include "tests/system/data/data_set.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;

const std::vector<std::string> without_delay{"--repl-diskless-sync-delay", "0"};

void follow(const Server& replica, const Server& primary) {
  replica.connect().run({"replicaof", "127.0.0.1", std::to_string(primary.port())});
}

Server start_replica(const Server& primary, std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.end(), {"--replicaof", "127.0.0.1", std::to_string(primary.port())});
  return start_node(arguments);
}

void await(const Server& replica, const Server& primary) {
  ASSERT_TRUE(wait_until([&] {
    return info(replica, "master_link_status") == "up" &&
           info(replica, "master_replid") == info(primary, "master_replid") &&
           info(replica, "master_repl_offset") == info(primary, "master_repl_offset");
  })) << replica.process().output();
}

void expect_same(const Server& replica, const Server& primary) {
  await(replica, primary);
  EXPECT_TRUE(same(data_of(replica), data_of(primary)));
}

/// The first sync happens under writes, and must be the only one.
void expect_replication(const Server& primary, const Server& replica) {
  write_randomly(primary, 1);
  {
    const Background writer([&](uint64_t round) { write_randomly(primary, round + 10, 100); });
    follow(replica, primary);
    ASSERT_TRUE(info_becomes(replica, "master_link_status", "up"));
  }
  write_randomly(primary, 2, 5000);
  expect_same(replica, primary);
  EXPECT_EQ(info(primary, "sync_full"), "1") << replica.process().output();
}

TEST(Replication, FromNodeToNode) {
  const Server primary = start_node({"--io-threads", "3"});
  const Server replica = start_node({"--io-threads", "2"});
  expect_replication(primary, replica);
  add_newer_kinds(primary);
  expect_same(replica, primary);
}

TEST(Replication, FromNodeToRedis) { expect_replication(start_node(), start_redis()); }
TEST(Replication, FromRedisToNode) { expect_replication(start_redis(without_delay), start_node()); }
TEST(Replication, FromRedisOnDiskToTheGateway) {
  expect_replication(start_redis({"--repl-diskless-sync", "no"}), start_gateway());
}

TEST(Replication, FromNewerPeers) {
  if (!std::getenv("REDIS_8") || !std::getenv("VALKEY_9"))
    GTEST_SKIP() << "set REDIS_8 and VALKEY_9";
  for (const char* variable : {"REDIS_8", "VALKEY_9"}) {
    SCOPED_TRACE(variable);
    const Server primary = start_peer(variable, without_delay);
    const Server replica = start_node();
    add_newer_kinds(primary, false);
    expect_replication(primary, replica);
    add_newer_kinds(primary, false);
    expect_same(replica, primary);
    EXPECT_EQ(info(primary, "sync_full"), "1") << replica.process().output();
  }
}

TEST(Replication, GoesOnAfterADroppedLinkAndAfterRestarts) {
  Server primary = start_node({"--save", "3600", "1"});
  Server replica = start_replica(primary, {"--save", "3600", "1"});
  await(replica, primary);
  EXPECT_EQ(primary.connect().run({"client", "kill", "type", "replica"}), 1);
  write_randomly(primary, 1, 300);
  await(replica, primary);
  replica.process().stop();
  write_randomly(primary, 2, 300);
  replica.restart();
  expect_same(replica, primary);
  EXPECT_EQ(info(primary, "sync_full") + info(primary, "sync_partial_ok"), "12");
  primary.process().stop();
  primary.restart();
  write_randomly(primary, 3, 300);
  expect_same(replica, primary);
  EXPECT_EQ(info(primary, "sync_full"), "0");
}

TEST(Replication, AChainAndASiblingGoOnAfterAPromotion) {
  // A heartbeat of the old primary after the promotion would part the histories.
  const Server first = start_node({"--repl-ping-replica-period", "3600"});
  const Server second = start_replica(first);
  const Server sibling = start_replica(first);
  const Server third = start_replica(second, {"--appendonly", "yes"});
  write_randomly(first, 1, 500);
  for (const Server* replica : {&second, &sibling, &third}) expect_same(*replica, first);
  second.connect().run({"replicaof", "no", "one"});
  write_randomly(second, 2, 500);
  follow(sibling, second);
  follow(first, second);
  for (const Server* replica : {&first, &sibling, &third}) expect_same(*replica, second);
  EXPECT_EQ(info(second, "sync_full"), "1");
}

TEST(Replication, AReplicasLogHasThePrimarysData) {
  Server primary = start_node();
  write_randomly(primary, 1, 500);
  Server replica = start_replica(primary, {"--appendonly", "yes"});
  await(replica, primary);
  write_randomly(primary, 2, 500);
  await(replica, primary);
  const DataSet expected = data_of(primary);
  primary.process().stop();
  replica.process().stop();
  replica.restart();
  EXPECT_TRUE(same(data_of(replica), expected));
}

TEST(Replication, AReplicaRefusesWritesAndHidesWhatHasExpired) {
  const Server primary = start_node({"--enable-debug-command", "yes"});
  const Server replica = start_replica(primary);
  await(replica, primary);
  primary.connect().pipeline({{"debug", "set-active-expire", "0"},
                              {"set", "k", "v", "px", "1"},
                              {"hset", "h", "a", "1", "b", "2"},
                              {"hpexpire", "h", "1", "fields", "1", "a"},
                              {"wait", "1", "0"}});
  Client client = replica.connect();
  EXPECT_TRUE(wait_until([&] {
    return client.run({"get", "k"}) == nil && client.run({"hlen", "h"}) == 1;
  }));
  EXPECT_EQ(client.run({"dbsize"}), 2);
  EXPECT_THAT(client.run({"set", "k", "w"}).text, HasSubstr("READONLY"));
  EXPECT_THAT(client.run({"eval", "return redis.call('del', 'h')", "0"}).text,
              HasSubstr("READONLY"));
  EXPECT_EQ(client.run({"role"})[3], "connected");
  primary.connect().pipeline({{"get", "k"}, {"wait", "1", "0"}});
  EXPECT_EQ(client.run({"dbsize"}), 1);
}

TEST(Replication, WaitAndMinReplicasCountReplicasThatKeepUp) {
  const Server primary = start_node({"--min-replicas-to-write", "1", "--requirepass", "secret"});
  Client client = primary.connect();
  client.run({"auth", "secret"});
  EXPECT_THAT(client.run({"set", "k", "1"}).text, HasSubstr("NOREPLICAS"));
  const Server replica = start_replica(primary, {"--replica-serve-stale-data", "no"});
  EXPECT_THAT(replica.connect().run({"get", "k"}).text, HasSubstr("MASTERDOWN"));
  replica.connect().run({"config", "set", "masterauth", "secret"});
  ASSERT_TRUE(wait_until([&] { return client.run({"set", "k", "1"}) == "OK"; }));
  EXPECT_EQ(client.run({"wait", "1", "0"}), 1);
  EXPECT_EQ(replica.connect().run({"get", "k"}), "1");
  EXPECT_EQ(client.run({"wait", "2", "10"}), 1);
}

TEST(Replication, AReplicaThatDoesNotReadIsDropped) {
  const Server primary = start_node({"--client-output-buffer-limit", "replica 2mb 0 0"});
  Client silent = primary.connect();
  silent.send({"psync", "?", "-1"});
  ASSERT_TRUE(info_becomes(primary, "connected_slaves", "1"));
  EXPECT_TRUE(wait_until([&] {
    fill(primary, 10, 200'000);
    return info(primary, "connected_slaves") == "0";
  }));
}

TEST(Replication, RedisCliFetchesASnapshotUnderWrites) {
  const Server primary = start_node({"--io-threads", "2"});
  fill(primary, 2000, 1000);
  const Background writer([&](uint64_t /*round*/) { fill(primary, 10); });
  const TempFolder folder;
  const std::string file = folder / "copy.rdb";
  const auto fetched =
      run_to_end({{"redis-cli", "-p", std::to_string(primary.port()), "--rdb", file}});
  EXPECT_EQ(fetched.exit_code, 0) << fetched.output;
  EXPECT_EQ(run_to_end({{built("seawall-node"), "--check-rdb", file}}).exit_code, 0);
}

TEST(Replication, AClientThatWantsOnlyASnapshotIsToldItsSizeAndClosed) {
  const Server primary = start_node({"--rdbcompression", "no"});
  fill(primary, 3000, 1000);
  Client client = primary.connect();
  client.run({"replconf", "rdb-only", "1"});
  client.send({"sync"});
  const std::string bytes = client.read_to_end();
  const size_t start = bytes.find("\r\nREDIS") + 2;
  EXPECT_EQ(std::stoul(bytes.substr(bytes.find('$') + 1)), bytes.size() - start);
  EXPECT_GT(bytes.size(), 3'000'000);
}

TEST(Replication, AClientThatAsksWithSyncAndNeverReadsIsDropped) {
  const Server primary = start_node({"--rdbcompression", "no", "--repl-timeout", "1"});
  fill(primary, 30, 1'000'000);
  Client silent = primary.connect();
  silent.send({"sync"});
  ASSERT_TRUE(info_becomes(primary, "sync_full", "1"));
  EXPECT_TRUE(info_becomes(primary, "connected_slaves", "0"));
}

TEST(Replication, FailoverSwapsTheRolesWithoutASnapshot) {
  const Server first = start_node();
  const Server second = start_replica(first);
  await(second, first);
  write_randomly(first, 1, 500);
  const DataSet before = data_of(first);
  EXPECT_EQ(first.connect().run({"failover"}), "OK");
  EXPECT_THAT(first.connect().run({"set", "k", "v"}).text, HasSubstr("READONLY"));
  EXPECT_TRUE(same(data_of(second), before));
  write_randomly(second, 2, 500);
  expect_same(first, second);
  EXPECT_EQ(info(second, "sync_full"), "0");
}

TEST(Migrate, MovesKeysToRedisAndKeepsThoseThatItRefuses) {
  Server node = start_node({"--appendonly", "yes"});
  const Server redis = start_redis();
  const std::string port = std::to_string(redis.port());
  Client client = node.connect();
  client.pipeline({{"set", "a", "1", "ex", "900"}, {"rpush", "b", "x"}, {"set", "taken", "here"}});
  redis.connect().run({"set", "taken", "there"});
  EXPECT_EQ(client.run({"migrate", "127.0.0.1", port, "none", "0", "9000"}), "NOKEY");
  EXPECT_THAT(
      client.run({"migrate", "127.0.0.1", port, "", "0", "9000", "keys", "a", "taken", "b"}).text,
      HasSubstr("BUSYKEY"));
  EXPECT_GT(redis.connect().run({"ttl", "a"}).integer, 800);
  for (const auto& [database, option, cause] :
       {std::tuple("99", "copy", "DB index"), std::tuple("0", "auth", "AUTH")}) {
    EXPECT_THAT(
        client.run({"migrate", "127.0.0.1", port, "taken", database, "9000", option, "copy"}).text,
        AllOf(testing::StartsWith("ERR Target instance replied"), HasSubstr(cause)));
  }
  redis.process().stop();
  EXPECT_THAT(client.run({"migrate", "127.0.0.1", port, "taken", "0", "9000"}).text,
              HasSubstr("IOERR"));
  node.restart();
  EXPECT_EQ(node.connect().run({"keys", "*"}).str(), "[taken]");
}

}  // namespace
}  // namespace seawall::test
