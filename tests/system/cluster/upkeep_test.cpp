// A cluster in the hands of its operator, and in trouble.

#include <gmock/gmock.h>

#include <future>

#include "loadtest/harness/authority.h"
#include "loadtest/harness/failover_load.h"
#include "tests/system/cluster/nodes.h"

namespace seawall::test {
namespace {

using std::to_string;
using testing::HasSubstr;

/// Counts up keys from a thread of its own, and checks every reply.
class Counters {
 public:
  Counters(uint16_t port, std::vector<std::string> tags)
      : failure_(std::async(std::launch::async,
                            [this, port, tags = std::move(tags)] { return count(port, tags); })) {
    EXPECT_TRUE(wait_until([this] { return rounds_ > 0; }));
  }
  ~Counters() { stopped_ = true; }

  /// Makes one more full round. Empty if no write was lost, refused or doubled.
  std::string finish() {
    stopped_ = true;
    return failure_.get();
  }

 private:
  std::string count(uint16_t port, const std::vector<std::string>& tags) {
    constexpr int keys_a_tag = 40;
    ClusterClient client(port);
    for (bool last = false; !last; ++rounds_) {
      last = stopped_;
      for (size_t key = 0; key < keys_a_tag * tags.size(); ++key) {
        const Reply reply = client.run({"incr", tags[key % tags.size()] + to_string(key)});
        if (reply != rounds_ + 1) return reply.str() + " in round " + to_string(rounds_ + 1);
      }
    }
    return "";
  }

  std::atomic<int64_t> rounds_ = 0;
  std::atomic<bool> stopped_ = false;
  std::future<std::string> failure_;
};

/// Hash tags of the lowest slots, which are the first that redis-cli moves.
std::vector<std::string> low_tags(Nodes& nodes, int64_t below) {
  std::vector<Command> questions;
  questions.reserve(10'000);
  for (int tag = 0; tag < 10'000; ++tag)
    questions.push_back({"cluster", "keyslot", to_string(tag)});
  const std::vector<Reply> slots = nodes[0].connect().pipeline(questions);
  std::vector<std::string> tags;
  for (size_t tag = 0; tag < slots.size(); ++tag) {
    if (slots[tag].integer < below) tags.push_back("{" + to_string(tag) + "}");
  }
  return tags;
}

void reshard(Nodes& nodes, size_t from, size_t to, int slots) {
  Nodes::manage({"reshard", nodes.address(0), "--cluster-from", nodes.id(from), "--cluster-to",
                 nodes.id(to), "--cluster-slots", to_string(slots)});
}

class ClusterReshard : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Between, ClusterReshard, testing::Values("sss", "srs"),
                         [](const auto& one) { return one.param; });

TEST_P(ClusterReshard, MovesSlotsBothWaysUnderWrites) {
  constexpr int slots = 30;
  Nodes nodes(GetParam());
  Counters counters(nodes[0].port(), low_tags(nodes, slots));
  const Reply keys = nodes.run(0, {"dbsize"});
  reshard(nodes, 0, 1, slots);
  EXPECT_EQ(nodes.run(1, {"dbsize"}), keys);
  nodes.settle();
  reshard(nodes, 1, 2, slots);
  EXPECT_EQ(counters.finish(), "");
  EXPECT_EQ(nodes.run(2, {"dbsize"}), keys);
  nodes.settle();
  EXPECT_THAT(Nodes::manage({"check", nodes.address(0)}), HasSubstr("All 16384 slots covered"));
}

TEST(Migrate, HoldsOnlyTheWritesToItsKeysAndKeepsItsConnection) {
  const Server source = start_node({"--io-threads", "2"});
  const Server target = start_node();
  const auto migrate = [&](const std::string& key) {
    return Command{"migrate", "127.0.0.1", to_string(target.port()), key, "0", "60000"};
  };
  Client client = source.connect();
  Client mover = source.connect();
  client.run({"mset", "leaving", "1", "staying", "1"});
  Client there = target.connect();
  there.run({"client", "pause", "60000", "write"});
  mover.send(migrate("leaving"));
  ASSERT_TRUE(wait_until([&] {
    return loadtest::says(source, {"info", "all"}, "cmdstat_migrate");
  }));
  EXPECT_EQ(client.run({"incr", "staying"}), 2);
  EXPECT_EQ(client.run({"get", "leaving"}), "1");
  client.send({"append", "leaving", "new"});
  ASSERT_TRUE(wait_until([&] { return loadtest::says(source, {"client", "list"}, "cmd=append"); }));
  there.run({"client", "unpause"});
  EXPECT_EQ(mover.read(), "OK");
  EXPECT_EQ(client.read(), 3);
  there.run({"config", "resetstat"});
  EXPECT_EQ(mover.run(migrate("staying")), "OK");
  EXPECT_THAT(there.run({"info", "stats"}).text, HasSubstr("total_connections_received:0"));
  EXPECT_EQ(there.run({"mget", "leaving", "staying"}).str(), "[1, 2]");
}

TEST(ClusterUpkeep, RedisCliAddsFillsEmptiesAndRemovesANode) {
  Nodes nodes("");
  Command create{"create", "--cluster-replicas", "1"};
  for (size_t node = 0; node < 6; ++node) {
    nodes.start('s');
    create.push_back(nodes.address(node));
  }
  Nodes::manage(create);
  nodes.settle();
  Counters counters(nodes[0].port(), low_tags(nodes, 10));
  nodes.start('s');
  Nodes::manage({"add-node", nodes.address(6), nodes.address(0)});
  nodes.settle();
  const auto rebalance = [&](const std::string& weight) {
    Command command{"rebalance", nodes.address(0), "--cluster-use-empty-masters",
                    "--cluster-weight", nodes.id(6) + weight};
    for (const size_t primary : {0, 1, 2}) command.push_back(nodes.id(primary) + "=100");
    Nodes::manage(command);
    nodes.settle();
  };
  rebalance("=1");
  EXPECT_GT(nodes.run(6, {"dbsize"}).integer, 0);
  rebalance("=0");
  Nodes::manage({"del-node", nodes.address(0), nodes.id(6)});
  EXPECT_EQ(counters.finish(), "");
  nodes.settle({0, 1, 2, 3, 4, 5});
  EXPECT_THAT(nodes.run(0, {"cluster", "info"}).text, HasSubstr("cluster_known_nodes:6"));
}

class ClusterFailover : public testing::TestWithParam<const char*> {
 protected:
  Nodes nodes{std::string{GetParam()[0], 's', GetParam()[1]}, std::string_view(GetParam() + 1, 1)};
};
INSTANTIATE_TEST_SUITE_P(FromTo, ClusterFailover, testing::Values("ss", "sr", "rs"),
                         [](const auto& one) { return one.param; });

TEST_P(ClusterFailover, AReplicaReplacesAKilledPrimaryWhichThenFollowsIt) {
  EXPECT_EQ(nodes[0].connect().pipeline({{"set", "b", "kept"}, {"wait", "1", "0"}})[1], 1);
  nodes[0].process().stop(SIGKILL);
  nodes.set_node_timeout(1000);
  nodes.await(3, {"get", "b"}, "kept");
  nodes.set_node_timeout(30'000);
  nodes[0].restart();
  nodes.await(0, {"get", "b"}, nodes.address(3));
  nodes.await(0, {"dbsize"}, "1");
}

TEST_P(ClusterFailover, AManualOneLosesNoWrite) {
  Counters counters(nodes[0].port(), {"{b}"});
  nodes.promote(3, {"cluster", "failover"});
  nodes.await(0, {"role"}, "slave");
  EXPECT_EQ(counters.finish(), "");
  nodes.settle();
}

class ClusterBehindGateway : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(After, ClusterBehindGateway, testing::Values(SIGKILL, SIGSTOP),
                         [](const auto& signal) {
                           return signal.param == SIGKILL ? "Kill" : "Freeze";
                         });

TEST_P(ClusterBehindGateway, NoReadFailsAndNoWriteIsAppliedTwice) {
  using loadtest::RemoteBackend;
  RemoteBackend backend(RemoteBackend::Shape::cluster, 1, {{built("seawall-node")}});
  const Server gateway = start_gateway(backend.toml() + "timeout = '18s'");
  const auto outcome = loadtest::fail_over_under_load(backend, gateway, GetParam());
  EXPECT_EQ(outcome.failed_reads, 0);
  EXPECT_EQ(outcome.doubled, 0);
}

TEST(ClusterUpkeep, AMinorityStopsAndOnlyATakeoverGoesOnWithoutVotes) {
  Nodes nodes("sss", "s");
  nodes[0].process().stop(SIGKILL);
  nodes[1].process().stop(SIGKILL);
  nodes.set_node_timeout(1000);
  nodes.await(2, {"set", "a", "1"}, "CLUSTERDOWN");
  EXPECT_EQ(nodes.run(3, {"role"})[0], "slave");
  EXPECT_EQ(nodes.run(3, {"cluster", "failover", "takeover"}), "OK");
  for (const size_t node : {2, 3}) {
    nodes.run(node, {"config", "set", "cluster-require-full-coverage", "no"});
  }
  nodes.await(2, {"set", "a", "1"}, "OK");
  nodes.await(3, {"set", "b", "1"}, "OK");
}

TEST(ClusterUpkeep, AForcedFailoverNeedsNoPrimary) {
  Nodes nodes("sss", "s");
  nodes[0].process().signal(SIGSTOP);
  nodes.promote(3, {"cluster", "failover", "force"});
  nodes.await(3, {"set", "b", "1"}, "OK");
  nodes[0].process().signal(SIGCONT);
  nodes.await(0, {"get", "b"}, nodes.address(3));
}

TEST(ClusterUpkeep, ANodeAnswersTheBusWhileAScriptIsBusy) {
  Nodes nodes("sss", "s", {"--busy-reply-threshold", "10"});
  Client caller = nodes[0].connect();
  caller.send({"eval", "while true do end", "1", "b"});
  nodes.await(0, {"get", "b"}, "BUSY");
  // Only the busy node can tell the newcomer of the others.
  const size_t newcomer = nodes.size();
  nodes.start('s');
  nodes.run(newcomer, {"cluster", "meet", "127.0.0.1", to_string(nodes[0].port()),
                       to_string(nodes.bus_port(0))});
  nodes.await(newcomer, {"cluster", "nodes"}, nodes.id(1));
  EXPECT_EQ(nodes.run(0, {"script", "kill"}), "OK");
  EXPECT_THAT(caller.read().text, HasSubstr("killed"));
  nodes.settle();
}

TEST(ClusterUpkeep, AReplicaNamesItsPrimaryButLeavesItOutOfItsConfigurationFile) {
  Nodes nodes("");
  nodes.start('s');
  auto folder = std::make_unique<TempFolder>();
  const uint16_t own_port = free_port();
  const std::string file = folder->write("node.conf", "bind 127.0.0.1\ncluster-enabled yes\nport " +
                                                          to_string(own_port) + "\ncluster-port " +
                                                          to_string(free_port()));
  const Server replica({{built("seawall-node"), file}}, own_port, std::move(folder));
  Client client = replica.connect();
  const std::string port = to_string(nodes[0].port());
  client.run({"cluster", "meet", "127.0.0.1", port, to_string(nodes.bus_port(0))});
  ASSERT_TRUE(wait_until([&] {
    return client.run({"cluster", "replicate", nodes.id(0)}) == "OK";
  }));
  EXPECT_EQ(client.run({"config", "get", "replicaof"})[1], "127.0.0.1 " + port);
  EXPECT_EQ(client.run({"config", "rewrite"}), "OK");
  EXPECT_THAT(read_file(file), Not(HasSubstr("replicaof")));
}

TEST(ClusterUpkeep, ARestartOfEveryNodeBringsBackTheSameCluster) {
  Nodes nodes("sss", "ss", {"--appendonly", "yes", "--appendfsync", "always"});
  ClusterClient(nodes[0].port()).run({"set", "a", "kept"});
  const std::string before = nodes.layout(0);
  for (size_t node = 0; node < nodes.size(); ++node) {
    EXPECT_EQ(nodes.run(node, {"cluster", "saveconfig"}), "OK");
    nodes[node].process().stop(node % 2 == 0 ? SIGKILL : SIGTERM);
  }
  for (size_t node = 0; node < nodes.size(); ++node) nodes[node].restart();
  nodes.settle();
  EXPECT_EQ(nodes.layout(4), before);
  EXPECT_EQ(ClusterClient(nodes[0].port()).run({"get", "a"}), "kept");
  EXPECT_EQ(nodes.run(2, {"cluster", "countkeysinslot", "15495"}), 1);
}

TEST(ClusterUpkeep, AMalformedMessageEndsItsLinkAlone) {
  Nodes nodes("sss");
  const auto links = [&] {
    std::string text;
    for (const auto& link : nodes.run(0, {"cluster", "links"}).items) {
      text += Reply{link}[3].text + Reply{link}[5].str();
    }
    return text;
  };
  ASSERT_TRUE(wait_until([&] { return nodes.run(0, {"cluster", "links"}).items.size() == 4; }));
  const std::string before = links();
  const std::string start("RCmb\0\0\x08\xd0\0\1", 10);
  for (const std::string& bytes :
       {std::string("GET / HTTP/1.1\r\n\r\n"), "RCmb" + std::string(12, '\xff'),
        start + std::string(2246, '\0')}) {
    Client stranger(nodes.bus_port(0));
    stranger.send_bytes(bytes);
    EXPECT_EQ(stranger.read_to_end(), "");
  }
  EXPECT_EQ(links(), before);
  EXPECT_EQ(nodes.run(0, {"set", "b", "1"}), "OK");
}

TEST(ClusterUpkeep, ANodeRefusesAFileThatIsInUseOrDamaged) {
  Nodes nodes("");
  Server& first = nodes.start('s');
  const auto second = [&] {
    const auto [exit_code, output] = run_to_end(
        {.command = {built("seawall-node"), "--port", to_string(free_port()), "--bind", "127.0.0.1",
                     "--cluster-enabled", "yes", "--cluster-port", to_string(free_port())},
         .folder = first.folder().path()});
    EXPECT_EQ(exit_code, 1);
    return output;
  };
  EXPECT_THAT(second(), HasSubstr("another server"));
  first.process().stop();
  first.folder().write("nodes.conf", "\nrubbish\n");
  EXPECT_THAT(second(), HasSubstr("nodes.conf is damaged: line 2"));
}

TEST(ClusterUpkeep, TheBusReplicationAndMigrateGoThroughTls) {
  loadtest::Authority authority;
  Nodes nodes("");
  std::vector<std::string> tls_ports;
  for (const char kind : {'s', 'r', 's'}) {
    Command directives = authority.directives();
    directives.insert(directives.end(),
                      {"--tls-port", tls_ports.emplace_back(to_string(free_port())),
                       "--tls-cluster", "yes", "--tls-replication", "yes"});
    nodes.start(kind, directives);
  }
  nodes.run(0, {"cluster", "addslotsrange", "0", "16383"});
  for (const size_t node : {1, 2}) {
    nodes.run(0,
              {"cluster", "meet", "127.0.0.1", tls_ports[node], to_string(nodes.bus_port(node))});
  }
  nodes.await(2, {"cluster", "replicate", nodes.id(0)}, "OK");
  nodes.settle();
  nodes.await(0, {"set", "b", "1"}, "OK");
  nodes.await(2, {"dbsize"}, "1");
  nodes.await(1, {"get", "b"}, nodes.address(0));
  nodes.await(2, {"get", "b"}, nodes.address(0));
  nodes.run(1, {"cluster", "setslot", "3300", "importing", nodes.id(0)});
  EXPECT_EQ(nodes.run(0, {"migrate", "127.0.0.1", tls_ports[1], "b", "0", "20000"}), "OK");
}

TEST(ClusterUpkeep, TheEmbeddedBackendJoinsNoCluster) {
  const TempFolder folder;
  const std::string file = folder.write("a.toml", "[backend.options]\ncluster-enabled = true\n");
  EXPECT_THAT(run_to_end({{built("seawall"), "check", file}}).output,
              HasSubstr("does not join a cluster"));
}

}  // namespace
}  // namespace seawall::test
