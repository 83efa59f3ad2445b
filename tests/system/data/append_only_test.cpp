#include <gmock/gmock.h>
#include <sys/resource.h>

#include <fstream>

#include "tests/system/data/data_set.h"

namespace seawall::test {
namespace {

namespace fs = std::filesystem;
using loadtest::encode;
using testing::HasSubstr;

const std::vector<std::string> logging{"--appendonly", "yes"};
constexpr std::string_view increment = "appendonlydir/appendonly.aof.1.incr.aof";

/// `to` starts again, on the log of `from`.
void move_log(Server& from, Server& to) {
  from.process().stop();
  to.process().stop();
  fs::remove_all(to.folder() / "appendonlydir");
  fs::copy(from.folder() / "appendonlydir", to.folder() / "appendonlydir");
  to.restart();
  ASSERT_TRUE(info_becomes(to, "loading", "0"));
}

void append_to_log(const Server& server, std::string_view bytes) {
  std::ofstream(server.folder() / increment, std::ios::app) << bytes;
}

TEST(AppendOnly, EveryKindOfWriteSurvivesAKillAndARewrite) {
  Server node = start_node(logging);
  add_newer_kinds(node);
  node.connect().run({"bitfield", "grown", "overflow", "fail", "incrby", "u2", "40", "9"});
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    if (seed == 3) node.connect().run({"bgrewriteaof"});
    write_randomly(node, seed, 4000);
    const DataSet before = data_of(node);
    node.restart();
    ASSERT_TRUE(same(data_of(node), before));
  }
}

TEST(AppendOnly, AScriptChoosesWhoGetsItsEffects) {
  Server node = start_node(logging);
  const Server replica = start_node({"--replicaof", "127.0.0.1", std::to_string(node.port())});
  ASSERT_TRUE(info_becomes(replica, "master_link_status", "up"));
  const std::string script = R"(
    for _, readers in ipairs({'ALL', 'AOF', 'REPLICA', 'NONE'}) do
      redis.set_repl(redis['REPL_' .. readers])
      redis.call('set', readers, 1)
    end)";
  node.connect().pipeline({{"eval", script, "0"}, {"set", "after", "1"}, {"wait", "1", "0"}});
  const Command read{"mget", "ALL", "AOF", "REPLICA", "NONE", "after"};
  EXPECT_EQ(replica.connect().run(read).str(), "[1, nil, 1, nil, 1]");
  node.restart();
  EXPECT_EQ(node.connect().run(read).str(), "[1, 1, nil, nil, 1]");
}

TEST(AppendOnly, RedisAndTheNodeLoadEachOthersLogs) {
  Server node = start_node(logging);
  Server redis = start_redis(logging);
  write_randomly(node, 4, 4000);
  const DataSet of_node = data_of(node);
  move_log(node, redis);
  ASSERT_TRUE(same(data_of(redis), of_node));
  write_randomly(redis, 5, 4000);
  const DataSet of_redis = data_of(redis);
  move_log(redis, node);
  EXPECT_TRUE(same(data_of(node), of_redis));
}

TEST(AppendOnly, ALogIsReplayedPastTheLimitsOnClients) {
  Server node = start_node(logging);
  const auto times = [](Command command, size_t count) {
    command.resize(command.size() + count, "a");
    return command;
  };
  const Command copies = times({"cf.insert", "clients", "items"}, 300);
  node.connect().pipeline({{"setrange", "a", "1000000", "x"},
                           {"cf.reserve", "logged", "1000", "expansion", "1"},
                           {"cf.reserve", "clients", "1000", "expansion", "1"},
                           copies});
  node.process().stop();
  const std::string long_named = "#!lua name=" + std::string(100'000, 'n') +
                                 "\nredis.register_function('f', function() return 1 end)";
  append_to_log(node, encode(times({"bitop", "or", "b"}, 200)) +
                          encode(times({"cf.insert", "logged", "items"}, 300)) +
                          encode({"function", "load", long_named}));
  node.restart();
  Client client = node.connect();
  EXPECT_EQ(client.run({"strlen", "b"}), 1'000'001);
  EXPECT_EQ(client.run({"cf.count", "logged", "a"}), 300);
  EXPECT_EQ(client.run({"cf.count", "clients", "a"}), 256);
  EXPECT_EQ(client.run({"fcall", "f", "0"}), 1);
}

TEST(AppendOnly, AKillLosesNoAcknowledgedWriteAndSplitsNoTransaction) {
  Server node = start_node({"--appendonly", "yes", "--appendfsync", "always", "--io-threads", "2"});
  fill(node, 5000);
  std::atomic<int64_t> acknowledged = 0;
  for (int crash = 0; crash < 8; ++crash) {
    {
      const Background writer([&, client = std::make_shared<Client>(node.port())](uint64_t) {
        const auto replies =
            client->pipeline({{"multi"}, {"incr", "a"}, {"rpush", "b", "x"}, {"exec"}});
        acknowledged = replies.back()[0].integer;
      });
      const Background rewriter([client = std::make_shared<Client>(node.port())](uint64_t round) {
        client->run({round % 3 == 0 ? "bgsave" : "bgrewriteaof"});
      });
      const int64_t enough = acknowledged + 3 + 5 * crash;
      ASSERT_TRUE(wait_until([&] { return acknowledged >= enough; }));
      node.process().stop(SIGKILL);
    }
    node.restart();
    Client client = node.connect();
    const int64_t count = client.run({"llen", "b"}).integer;
    ASSERT_EQ(client.run({"get", "a"}), std::to_string(count));
    ASSERT_THAT(count - acknowledged, testing::AnyOf(0, 1));
    ASSERT_EQ(client.run({"dbsize"}), 5002);
    acknowledged = count;
  }
}

TEST(AppendOnly, WritesAfterATornTailSurviveTheNextCrash) {
  Server node = start_node(logging);
  const std::string open = encode({"multi"}) + encode({"incr", "n"});
  int count = 0;
  ASSERT_EQ(node.connect().run({"ping"}), "PONG");
  for (const std::string& tail :
       {open, open + "*1\r\n$4\r\nEX", std::string("*2\r\n$4\r\nincr\r\n$1\r\nn"),
        std::string(100, '\0')}) {
    node.process().stop(SIGKILL);
    append_to_log(node, tail);
    node.restart();
    ASSERT_EQ(node.connect().run({"incr", "n"}), ++count);
    node.restart();
    ASSERT_EQ(node.connect().run({"get", "n"}), std::to_string(count));
  }
}

TEST(AppendOnly, DamageInTheMiddleIsRefusedUntilItIsFixed) {
  Server node = start_node(logging);
  node.connect().run({"set", "k", "v"});
  node.process().stop();
  append_to_log(node, "junk\r\n" + encode({"del", "k"}));
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.begin(), built("seawall-node"));
    return run_to_end({.command = words, .folder = node.folder().path()});
  };
  const std::string manifest = "appendonlydir/appendonly.aof.manifest";
  EXPECT_THAT(
      run({"--appendonly", "yes", "--bind", "127.0.0.1", "--port", std::to_string(node.port())})
          .output,
      HasSubstr("junk"));
  EXPECT_EQ(run({"--check-aof", manifest}).exit_code, 1);
  EXPECT_EQ(run({"--check-aof", "--fix", manifest}).exit_code, 0);
  EXPECT_EQ(run({"--check-aof", manifest}).exit_code, 0);
  node.restart();
  EXPECT_EQ(node.connect().run({"get", "k"}), "v");
}

TEST(AppendOnly, LoadsWithAFlushCutOutThoughLaterWritesMeetOldKeys) {
  Server node = start_node(logging);
  const std::vector<Command> creations{{"xadd", "stream", "1-1", "f", "v"},
                                       {"bf.reserve", "filter", "0.01", "10"}};
  node.connect().pipeline(creations);
  node.connect().pipeline({{"set", "n", "text"}, {"hset", "h", "f", "text"}, {"flushall"}});
  node.connect().pipeline(creations);
  node.connect().pipeline({{"incr", "n"}, {"hincrby", "h", "f", "1"}, {"set", "last", "1"}});
  node.process().stop();
  std::string log = read_file(node.folder() / increment);
  const std::string flush = encode({"flushall"});
  node.folder().write(std::string(increment), log.erase(log.find(flush), flush.size()));
  node.restart();
  EXPECT_EQ(node.connect().run({"mget", "n", "last"}).str(), "[text, 1]");
}

TEST(AppendOnly, AMemoryLimitDropsNoLoggedFilter) {
  Server node = start_node({"--appendonly", "yes", "--maxmemory", "1mb"});
  node.process().stop();
  append_to_log(node, encode({"bf.reserve", "filter", "0.001", "2000000"}));
  node.restart();
  EXPECT_EQ(node.connect().run({"bf.info", "filter", "capacity"})[0], 2'000'000);
}

TEST(AppendOnly, NothingExpiresWhileTheLogIsRead) {
  Server node = start_node(logging);
  node.process().stop();
  append_to_log(node, encode({"set", "kept", "1", "pxat", "5"}) + encode({"persist", "kept"}) +
                          encode({"set", "gone", "1"}) + encode({"pexpireat", "gone", "5"}) +
                          encode({"incr", "gone"}));
  node.restart();
  EXPECT_EQ(node.connect().run({"mget", "kept", "gone"}).str(), "[1, nil]");
}

TEST(AppendOnly, LogsExpiryEvictionAndServedWaits) {
  Server node = start_node({"--appendonly", "yes", "--maxmemory-policy", "volatile-random"});
  Client client = node.connect();
  Client waiter = node.connect();
  waiter.send({"blmove", "from", "to", "left", "left", "0"});
  ASSERT_TRUE(info_becomes(node, "blocked_clients", "1"));
  client.pipeline({{"rpush", "from", "a", "b"},
                   {"set", "n", "7", "px", "1"},
                   {"set", "evicted", "1", "ex", "999"}});
  EXPECT_EQ(waiter.read(), "a");
  ASSERT_TRUE(wait_until([&] { return client.run({"exists", "n"}) == 0; }));
  client.pipeline({{"incr", "n"}, {"config", "set", "maxmemory", "1"}});
  const DataSet before = data_of(node);
  node.restart();
  EXPECT_TRUE(same(data_of(node), before));
  EXPECT_EQ(before.size(), 3);
}

TEST(AppendOnly, StartsFromASnapshotOrAnOldSingleFile) {
  Server node = start_node(logging);
  node.connect().pipeline({{"set", "k", "saved"}, {"save"}});
  for (const char* expected : {"saved", "old"}) {
    node.process().stop();
    fs::remove_all(node.folder() / "appendonlydir");
    node.restart();
    node.connect().run({"append", "k", "+"});
    node.restart();
    EXPECT_EQ(node.connect().run({"get", "k"}), expected + std::string("+"));
    node.folder().write("appendonly.aof", encode({"setex", "k", "999", "old"}));
  }
}

TEST(AppendOnly, CanBeTurnedOnAndRewritesByItself) {
  Server node = start_node({"--auto-aof-rewrite-min-size", "100kb"});
  write_randomly(node, 6, 500);
  node.connect().run({"config", "set", "appendonly", "yes"});
  ASSERT_TRUE(info_becomes(node, "aof_rewrites", "1"));
  fill(node, 5000);
  ASSERT_TRUE(info_becomes(node, "aof_rewrites", "2"));
  EXPECT_FALSE(fs::exists(node.folder() / increment));
  const DataSet before = data_of(node);
  Server other = start_node(logging);
  move_log(node, other);
  EXPECT_TRUE(same(data_of(other), before));
}

TEST(AppendOnly, AFullDiskRefusesWritesUntilThereIsRoom) {
  Server node = start_node(logging);
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    ASSERT_EQ(prlimit(node.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  };
  Client client = node.connect();
  client.run({"set", "k", "v"});
  limit_files(5000);
  EXPECT_ANY_THROW(node.connect().run({"set", "large", std::string(9000, 'x')}));
  ASSERT_TRUE(info_becomes(node, "aof_last_write_status", "err"));
  EXPECT_THAT(client.run({"set", "k", "w"}).text, HasSubstr("MISCONF"));
  EXPECT_EQ(client.run({"get", "k"}), "v");
  limit_files(RLIM_INFINITY);
  ASSERT_TRUE(wait_until([&] { return client.run({"set", "k", "w"}) == "OK"; }));
  const DataSet before = data_of(node);
  node.restart();
  EXPECT_TRUE(same(data_of(node), before));
}

TEST(AppendOnly, KeepsWhatTheGatewayStoresByItself) {
  const TempFolder folder;
  const auto warm = folder.write("warm.csv", "key,value\nitem:1,one\n");
  Server gateway = start_gateway(
      "[backend.options]\nappendonly = \"yes\"\n[[rule]]\nmatch = \"item:*\"\n[rule.warm]\nfile = "
      "\"" +
      warm.string() + "\"\n");
  ASSERT_TRUE(wait_until([&] { return gateway.connect().run({"exists", "item:1"}) == 1; }));
  EXPECT_TRUE(wait_until(
      [&] { return read_file(gateway.folder() / increment).find("one") != std::string::npos; }));
}

}  // namespace
}  // namespace seawall::test
