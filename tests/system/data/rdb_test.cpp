#include <gmock/gmock.h>

#include <fmt/core.h>

#include "tests/system/data/data_set.h"

namespace seawall::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string saved(const Server& server) {
  EXPECT_EQ(server.connect().run({"save"}), "OK");
  return read_file(server.folder() / "dump.rdb");
}

DataSet after_loading(Server server, std::string_view file) {
  server.folder().write("dump.rdb", file);
  server.restart();
  EXPECT_TRUE(info_becomes(server, "loading", "0"));
  return data_of(server);
}

/// What a node says as it refuses to start on this file, which it must leave as it was.
std::string refusal_of(std::string_view file) {
  const TempFolder folder;
  const fs::path path = folder.write("dump.rdb", file);
  const auto ended = run_to_end({.command = {built("seawall-node"), "--bind", "127.0.0.1", "--port",
                                             std::to_string(free_port())},
                                 .folder = folder.path()});
  EXPECT_EQ(ended.exit_code, 1);
  EXPECT_EQ(read_file(path), file);
  EXPECT_EQ(run_to_end({.command = {built("seawall-node"), "--check-rdb", path}}).exit_code, 1);
  return ended.output;
}

TEST(Rdb, ACleanRestartOfTheGatewayLosesNothing) {
  Server gateway = start_gateway();
  write_randomly(gateway, 1);
  add_newer_kinds(gateway);
  const DataSet before = data_of(gateway);
  EXPECT_EQ(gateway.process().stop(), 0);
  gateway.restart();
  EXPECT_TRUE(same(data_of(gateway), before));
  EXPECT_EQ(gateway.connect().run({"bf.mexists", "bloom", "1", "1499"}).str(), "[1, 1]");
}

TEST(Rdb, RedisAndTheNodeLoadEachOthersFiles) {
  const Server node = start_node();
  const Server redis = start_redis();
  write_randomly(node, 2, 4000);
  write_randomly(redis, 3, 4000);
  EXPECT_TRUE(same(after_loading(start_redis(), saved(node)), data_of(node)));
  EXPECT_TRUE(same(after_loading(start_node(), saved(redis)), data_of(redis)));
}

TEST(Rdb, LoadsTheFilesOfNewerPeers) {
  if (!std::getenv("REDIS_8") || !std::getenv("VALKEY_9"))
    GTEST_SKIP() << "set REDIS_8 and VALKEY_9";
  for (const char* variable : {"REDIS_8", "VALKEY_9"}) {
    const Server peer = start_peer(variable);
    write_randomly(peer, 4, 4000);
    add_newer_kinds(peer, false);
    EXPECT_TRUE(same(after_loading(start_node(), saved(peer)), data_of(peer))) << variable;
  }
  const Server node = start_node();
  add_newer_kinds(node, false);
  EXPECT_TRUE(same(after_loading(start_peer("REDIS_8"), saved(node)), data_of(node)));
}

TEST(Rdb, LoadsThePublicFilesAsRedisDoes) {
  const fs::path folder = source_folder() / "../shared/data/rdb";
  if (!fs::exists(folder)) GTEST_SKIP() << folder << " is missing";
  ASSERT_FALSE(fs::is_empty(folder));
  for (const auto& item : fs::directory_iterator(folder)) {
    if (item.path().extension() != ".rdb") continue;
    SCOPED_TRACE(item.path());
    const std::string file = read_file(item.path());
    if (item.path().stem().string().find("module") != std::string::npos) {
      EXPECT_THAT(refusal_of(file), HasSubstr("module type '"));
    } else {
      EXPECT_TRUE(same(after_loading(start_node(), file), after_loading(start_redis(), file)));
    }
  }
}

TEST(Rdb, ADaemonThatCannotLoadItsFileSaysSo) {
  const TempFolder folder;
  folder.write("dump.rdb", "REDIS0099\xff");
  const auto ended = run_to_end({.command = {built("seawall-node"), "--daemonize", "yes", "--bind",
                                             "127.0.0.1", "--port", std::to_string(free_port())},
                                 .folder = folder.path()});
  EXPECT_EQ(ended.exit_code, 1);
  EXPECT_THAT(ended.output, HasSubstr("REDIS0099"));
}

TEST(Rdb, RefusesADamagedFileWithTheCause) {
  const Server node = start_node({"--rdbcompression", "no"});
  fill(node, 100);
  std::string file = saved(node);
  EXPECT_THAT(refusal_of(file.substr(0, file.size() / 2)), HasSubstr("bytes early"));
  EXPECT_THAT(refusal_of(""), HasSubstr("does not start as"));
  EXPECT_THAT(refusal_of("REDIS0099\xff"), HasSubstr("REDIS0099"));
  file[file.find("vvvv")] = 'w';
  EXPECT_THAT(refusal_of(file), HasSubstr("checksum"));
}

// Each write moves a unit between two keys, so any one point in time has the same sum.
TEST(Rdb, ASnapshotIsOnePointInTime) {
  constexpr size_t keys = 60'000;
  Server node = start_node({"--io-threads", "3"});
  Client admin = node.connect();
  admin.run(
      {"eval", "for i = 0, ARGV[1] - 1 do redis.call('set', i, 5) end", "0", std::to_string(keys)});
  {
    const Background writer([client = std::make_shared<Client>(node.port())](uint64_t round) {
      std::vector<Command> batch;
      for (uint64_t step = round * 50; step < round * 50 + 50; ++step) {
        batch.insert(batch.end(), {{"multi"},
                                   {"decr", std::to_string(step * 7919 % keys)},
                                   {"incr", std::to_string(step * 104729 % (3 * keys))},
                                   {"exec"}});
      }
      client->pipeline(batch);
    });
    ASSERT_TRUE(wait_until([&] { return admin.run({"dbsize"}) != keys; }));
    ASSERT_EQ(admin.run({"save"}), "OK");
  }
  node.restart();
  EXPECT_EQ(node.connect().run({"eval",
                                "local sum = 0 for _, key in ipairs(redis.call('keys', '*')) do "
                                "sum = sum + redis.call('get', key) end return sum",
                                "0"}),
            5 * keys);
}

TEST(Rdb, WhatFollowsBgsaveIsNotInIt) {
  const std::string shrink = "for i = 100, 19999 do redis.call('del', 'key:' .. i) end";
  for (const Command& change :
       std::vector<Command>{{"flushall"}, {"swapdb", "0", "1"}, {"eval", shrink, "0"}}) {
    Server node = start_node({"--io-threads", "1"});
    fill(node, 20'000);
    write_randomly(node, 5, 500);
    const DataSet before = data_of(node);
    node.connect().pipeline(
        {{"bgsave"}, change, {"set", "key:1", "new"}, {"rename", "key:2", "key:3"}});
    ASSERT_TRUE(info_becomes(node, "rdb_saves", "1"));
    node.restart();
    EXPECT_TRUE(same(data_of(node), before)) << change[0];
  }
}

TEST(Rdb, SavePointsSaveByThemselves) {
  Server node = start_node({"--save", "1", "2"});
  node.connect().run({"mset", "a", "1", "b", "2"});
  ASSERT_TRUE(info_becomes(node, "rdb_changes_since_last_save", "0"));
  node.restart();
  EXPECT_EQ(node.connect().run({"dbsize"}), 2);
}

TEST(Rdb, AFailedSaveRefusesWritesAndTheShutdown) {
  Server node = start_node({"--save", "3600", "1"});
  Client client = node.connect();
  client.run({"set", "k", "v"});
  fs::create_directories(node.folder() / "dump.rdb/in-the-way");
  EXPECT_THAT(client.run({"save"}).text, HasSubstr("cannot replace"));
  EXPECT_THAT(client.run({"set", "k", "w"}).text, HasSubstr("MISCONF"));
  EXPECT_THAT(client.run({"eval", "return redis.call('del', 'k')", "0"}).text,
              HasSubstr("MISCONF"));
  EXPECT_EQ(client.run({"shutdown"}), "-ERR Errors trying to SHUTDOWN. Check logs.");
  EXPECT_EQ(client.run({"get", "k"}), "v");
  fs::remove_all(node.folder() / "dump.rdb");
  EXPECT_EQ(client.run({"save"}), "OK");
  EXPECT_EQ(client.run({"set", "k", "w"}), "OK");
}

TEST(Rdb, FlushedKeysStayGoneAfterACrash) {
  Server node = start_node({"--save", "3600 1"});
  node.connect().pipeline({{"set", "k", "v"}, {"save"}, {"flushall"}});
  node.restart();
  EXPECT_EQ(node.connect().run({"dbsize"}), 0);
}

}  // namespace
}  // namespace seawall::test
