#include "loadtest/harness/failover_load.h"
#include "tests/support/authority.h"
#include "tests/system/sentinel/watched.h"

namespace seawall::test {
namespace {

using loadtest::RemoteBackend;
using testing::HasSubstr;

Command joined(Command first, const Command& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Command following(const Server& primary, const std::string& host = "127.0.0.1") {
  return {"--replicaof", host, port_of(primary)};
}

struct Mix {
  std::string name;
  /// 's' for seawall-node and 'r' for Redis: the primary, then the replica that is to replace it.
  std::string nodes;
  std::string sentinels;
};

std::ostream& operator<<(std::ostream& out, const Mix& mix) { return out << mix.name; }

std::string program(char kind) { return kind == 's' ? built("seawall-node") : "redis-server"; }

class SentinelMixes : public testing::TestWithParam<Mix> {};
INSTANTIATE_TEST_SUITE_P(Of, SentinelMixes,
                         testing::Values(Mix{"Seawall", "sss", "sss"},
                                         Mix{"SeawallWatchingRedis", "rrr", "sss"},
                                         Mix{"RedisWatchingSeawall", "sss", "r"},
                                         // With two, the leader needs the other kind's vote.
                                         Mix{"BothKinds", "rsr", "sr"}),
                         [](const auto& mix) { return mix.param.name; });

TEST_P(SentinelMixes, ReplaceAPrimaryWhichComesBackAsAReplica) {
  const Mix& mix = GetParam();
  const auto start = [&](size_t index, const Command& directives) {
    return loadtest::start_redis_like(
        {joined({program(mix.nodes[index]), "--repl-diskless-sync-delay", "0"}, directives)});
  };
  Server primary = start(0, {});
  const Server heir = start(1, joined(following(primary), {"--replica-priority", "1"}));
  const Server other = start(2, joined(following(primary), {"--replica-priority", "0"}));
  Client writer = primary.connect();
  writer.run({"SET", "key", "kept"});
  ASSERT_TRUE(wait_until([&] { return writer.run({"WAIT", "2", "100"}) == 2; }));
  ASSERT_TRUE(comes_to_say(heir, {"GET", "key"}, "kept"));
  std::deque<Server> sentinels;
  for (const char kind : mix.sentinels) {
    sentinels.push_back(
        loadtest::start_sentinel(program(kind), monitor(primary, mix.sentinels.size() / 2 + 1)));
    sentinels.back().connect().run(
        {"SENTINEL", "DEBUG", "publish-period", "200", "info-period", "500"});
  }
  for (const Server& sentinel : sentinels) {
    ASSERT_TRUE(comes_to_say(sentinel, {"SENTINEL", "CKQUORUM", "main"},
                             fmt::format("OK {} usable", sentinels.size())));
    ASSERT_TRUE(comes_to_say(sentinel, {"SENTINEL", "REPLICAS", "main"}, "slave-priority, 1,"));
  }
  Client events = sentinels[0].connect();
  events.run({"HELLO", "3"});
  events.run({"PSUBSCRIBE", "+switch*"});

  for (const Server& sentinel : sentinels) find_down_after(sentinel, 1000);
  primary.process().stop(SIGKILL);
  for (const Server& sentinel : sentinels) ASSERT_TRUE(comes_to_name(sentinel, heir));
  for (const Server& sentinel : sentinels) find_down_after(sentinel, 30'000);
  EXPECT_EQ(events.read()[3],
            fmt::format("main 127.0.0.1 {} 127.0.0.1 {}", primary.port(), heir.port()));
  ASSERT_TRUE(comes_to_say(heir, {"APPEND", "key", ""}, "4"));
  primary.restart();
  for (const Server* replica : std::array<const Server*, 2>{&other, &primary}) {
    EXPECT_TRUE(comes_to_say(*replica, {"ROLE"}, port_of(heir) + ", connected"));
    EXPECT_TRUE(comes_to_say(*replica, {"GET", "key"}, "kept"));
  }
  sentinels[0].restart();
  EXPECT_TRUE(says(sentinels[0], {"SENTINEL", "MASTER", "main"}, "port, " + port_of(heir)));
}

TEST(SentinelFailover, RedisIsElectedWithSeawallsVote) {
  const Server primary = start_node();
  const Server replica = start_node(following(primary));
  ASSERT_TRUE(comes_to_say(replica, {"ROLE"}, "connected"));
  // Its quorum is out of reach, so it only votes.
  const Server voter = start_sentinel(monitor(primary, 3));
  const Server leader = loadtest::start_sentinel("redis-server", monitor(primary, 2));
  ASSERT_TRUE(comes_to_say(leader, {"SENTINEL", "CKQUORUM", "main"}, "OK 2"));
  ASSERT_TRUE(comes_to_see_replica(leader));
  for (const Server* sentinel : {&voter, &leader}) find_down_after(*sentinel, 1000);
  primary.process().stop(SIGKILL);
  EXPECT_TRUE(comes_to_name(voter, replica));
}

TEST(SentinelFailover, OnRequestWithPasswordsNamesAndAScript) {
  const Command access{"--user",   "watcher",      "on",    ">node word",
                       "+@all",    "&*",           "~*",    "--requirepass",
                       "other",    "--masterauth", "other", "--replica-announce-ip",
                       "localhost"};
  const Server primary = start_redis(
      joined(access, {"--rename-command", "SLAVEOF", "follow", "--repl-diskless-sync-delay", "0"}));
  const Server replica = start_redis(joined(
      joined(access, {"--rename-command", "SLAVEOF", "follow"}), following(primary, "localhost")));
  const TempFolder folder;
  const auto script = folder.write("moved", "#!/bin/sh\necho \"$@\" >>\"$0.log\"\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  const std::string directives = monitor(primary, 2, "localhost") + R"(requirepass shared
sentinel failover-timeout main 60000
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel auth-user main watcher
sentinel auth-pass main "node word"
sentinel rename-command main slaveof follow
sentinel client-reconfig-script main )" +
                                 script.string();
  const Server leader = start_sentinel(directives);
  const Server observer = start_sentinel(directives);
  const auto comes_to_give = [](const Server& server, const std::string& password,
                                const Command& command, const std::string& wanted) {
    Client client = server.connect();
    client.run({"AUTH", password});
    return wait_until([&] { return client.run(command).str().find(wanted) != std::string::npos; },
                      several_elections);
  };
  EXPECT_THAT(leader.connect().run({"SENTINEL", "MASTERS"}).text, HasSubstr("NOAUTH"));
  for (const Server* sentinel : {&leader, &observer}) {
    ASSERT_TRUE(comes_to_give(*sentinel, "shared",
                              {"SENTINEL", "DEBUG", "info-period", "500", "tilt-trigger", "600000"},
                              "OK"));
  }
  ASSERT_TRUE(comes_to_give(leader, "shared", {"SENTINEL", "CKQUORUM", "main"}, "OK 2"));
  ASSERT_TRUE(comes_to_give(leader, "shared", {"SENTINEL", "REPLICAS", "main"}, "link-status, ok"));
  ASSERT_TRUE(comes_to_give(leader, "shared", {"SENTINEL", "FAILOVER", "main"}, "OK"));
  for (const char* role : {"leader", "observer"}) {
    const std::string line = fmt::format("main {} start localhost {} localhost {}\n", role,
                                         primary.port(), replica.port());
    EXPECT_TRUE(
        wait_until([&] { return read_file(folder / "moved.log").find(line) != std::string::npos; },
                   several_elections))
        << leader.process().output();
  }
  EXPECT_TRUE(
      comes_to_give(leader, "shared", {"SENTINEL", "REPLICAS", "main"},
                    "link-status, ok, master-host, localhost, master-port, " + port_of(replica)));
}

TEST(SentinelFailover, OverTls) {
  Authority authority;
  const Command tls = joined(authority.directives(), {"--tls-replication", "yes"});
  const std::array ports{std::to_string(free_port()), std::to_string(free_port())};
  const Server primary = start_node(joined(tls, {"--tls-port", ports[0]}));
  const Server replica =
      start_node(joined(tls, {"--tls-port", ports[1], "--replicaof", "127.0.0.1", ports[0]}));
  ASSERT_TRUE(comes_to_say(replica, {"ROLE"}, "connected"));
  std::string directives = fmt::format("sentinel monitor main 127.0.0.1 {} 2\n", ports[0]) +
                           "sentinel failover-timeout main 5000\n";
  for (size_t at = 0; at < tls.size(); at += 2) {
    directives += fmt::format("{} {}\n", tls[at].substr(2), tls[at + 1]);
  }
  std::deque<Server> sentinels;
  while (sentinels.size() < 2) {
    sentinels.push_back(start_sentinel(fmt::format("{}tls-port {}\n", directives, free_port())));
  }
  for (const Server& sentinel : sentinels) {
    ASSERT_TRUE(comes_to_say(sentinel, {"SENTINEL", "CKQUORUM", "main"}, "OK 2"));
    ASSERT_TRUE(comes_to_see_replica(sentinel));
  }
  for (const Server& sentinel : sentinels) find_down_after(sentinel, 1000);
  primary.process().stop(SIGKILL);
  EXPECT_TRUE(comes_to_say(replica, {"ROLE"}, "master"));
}

class SentinelClients : public testing::TestWithParam<Command> {};
INSTANTIATE_TEST_SUITE_P(Of, SentinelClients,
                         testing::Values(Command{"RedisPy", "/usr/bin/python3",
                                                 "redis_py_sentinel.py"},
                                         Command{"IoRedis", "node", "ioredis_sentinel.js"}),
                         [](const auto& client) { return client.param[0]; });

TEST_P(SentinelClients, FindTheNewPrimary) {
  RemoteBackend backend(RemoteBackend::Shape::sentinel, 1, {{built("seawall-node")}}, 3);
  Command command{GetParam()[1], source_folder() / "tests/system/clients" / GetParam()[2]};
  for (const Server& sentinel : backend.sentinels()) command.push_back(port_of(sentinel));
  Process client(
      {command, {"NODE_PATH=" + built("clients/node_modules"), "PYTHONDONTWRITEBYTECODE=1"}});
  ASSERT_TRUE(comes_to_say(backend.node(1), {"GET", "stage"}, "ready")) << client.output();
  backend.node(0).process().stop(SIGKILL);
  ASSERT_TRUE(comes_to_say(backend.node(1), {"GET", "stage"}, "finished")) << client.output();
  EXPECT_EQ(client.wait(), 0) << client.output();
}

class SentinelBehindGateway : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(After, SentinelBehindGateway, testing::Values(SIGKILL, SIGSTOP),
                         [](const auto& signal) {
                           return signal.param == SIGKILL ? "Kill" : "Freeze";
                         });

TEST_P(SentinelBehindGateway, NoReadFailsAndNoWriteIsAppliedTwice) {
  RemoteBackend backend(RemoteBackend::Shape::sentinel, 2, {{built("seawall-node")}}, 3);
  const Server gateway = start_gateway(backend.toml() + "timeout = '18s'");
  const auto outcome = loadtest::fail_over_under_load(backend, gateway, GetParam());
  EXPECT_EQ(outcome.failed_reads, 0);
  EXPECT_EQ(outcome.doubled, 0);
}

}  // namespace
}  // namespace seawall::test
