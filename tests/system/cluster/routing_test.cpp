// What a client sees of a cluster. Where Redis has an answer, the same test runs on it.

#include <gmock/gmock.h>

#include "tests/system/cluster/nodes.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* slot_of_b = "3300";

class ClusterRouting : public testing::TestWithParam<const char*> {
 protected:
  std::string moved(size_t to) const { return "-MOVED 3300 " + nodes.address(to); }
  void open_slot() {
    ASSERT_EQ(nodes.run(1, {"cluster", "setslot", slot_of_b, "importing", nodes.id(0)}), "OK");
    ASSERT_EQ(nodes.run(0, {"cluster", "setslot", slot_of_b, "migrating", nodes.id(1)}), "OK");
  }
  Reply migrate(const std::string& key) {
    return nodes.run(0,
                     {"migrate", "127.0.0.1", std::to_string(nodes[1].port()), key, "0", "20000"});
  }

  Nodes nodes{GetParam(), std::string_view(GetParam(), 1)};
  Client owner = nodes[0].connect();
  Client other = nodes[1].connect();
  Client replica = nodes[3].connect();
};
INSTANTIATE_TEST_SUITE_P(On, ClusterRouting, testing::Values("sss", "rrr"),
                         [](const auto& one) { return *one.param == 's' ? "seawall" : "redis"; });

TEST_P(ClusterRouting, KeysAreServedByTheOwnerOfTheirSlot) {
  EXPECT_EQ(owner.run({"mset", "b", "1", "{b}2", "2"}), "OK");
  EXPECT_EQ(other.run({"get", "b"}), moved(0));
  EXPECT_THAT(owner.run({"mget", "b", "a"}).text, StartsWith("CROSSSLOT"));
  EXPECT_EQ(owner.run({"cluster", "countkeysinslot", slot_of_b}), 2);
  EXPECT_EQ(owner.run({"append", "b", std::string(100, 'x')}), 101);
  EXPECT_EQ(owner.run({"del", "{b}2"}), 1);
  EXPECT_EQ(owner.run({"cluster", "getkeysinslot", slot_of_b, "5"}).str(), "[b]");
  EXPECT_THAT(owner.run({"hello"}).str(), HasSubstr("mode, cluster"));
  EXPECT_THAT(owner.run({"info"}).text, HasSubstr("cluster_enabled:1"));
  for (const Command& refused : std::vector<Command>{{"select", "1"},
                                                     {"move", "b", "1"},
                                                     {"swapdb", "0", "1"},
                                                     {"copy", "b", "{b}2", "db", "1"},
                                                     {"sort", "{b}3", "by", "w*"},
                                                     {"sort", "{b}3", "get", "w*"},
                                                     {"replicaof", "no", "one"},
                                                     {"failover"}}) {
    EXPECT_THAT(owner.run(refused).text, HasSubstr("luster mode")) << refused[0];
  }

  EXPECT_EQ(owner.run({"wait", "1", "0"}), 1);
  EXPECT_EQ(replica.run({"strlen", "b"}), moved(0));
  replica.run({"readonly"});
  EXPECT_EQ(replica.run({"strlen", "b"}), 101);
  EXPECT_EQ(replica.run({"set", "b", "1"}), moved(0));
  EXPECT_EQ(replica.pipeline({{"multi"}, {"strlen", "b"}, {"exec"}}).back().str(), "[101]");
  EXPECT_EQ(replica.run({"cluster", "countkeysinslot", slot_of_b}), 1);
  replica.run({"reset"});
  EXPECT_EQ(replica.run({"strlen", "b"}), moved(0));

  const auto refused = other.pipeline({{"multi"}, {"get", "b"}, {"exec"}});
  EXPECT_EQ(refused[1], moved(0));
  EXPECT_THAT(refused[2].text, StartsWith("EXECABORT"));
  EXPECT_THAT(owner.pipeline({{"multi"}, {"get", "b"}, {"get", "f"}, {"exec"}}).back().text,
              StartsWith("CROSSSLOT"));
  EXPECT_EQ(owner.run({"ping"}), "PONG");

  const auto eval = [&](const std::string& script) {
    return owner.run({"eval", script, "1", "b"});
  };
  EXPECT_THAT(eval("return redis.call('get', 'a')").text, HasSubstr("non local key"));
  EXPECT_EQ(eval("return redis.call('exists', 'f')"), 0);
  EXPECT_THAT(eval("#!lua\nreturn redis.call('exists', 'f')").text, HasSubstr("same slot"));
  EXPECT_EQ(eval("#!lua flags=allow-cross-slot-keys\nreturn redis.call('exists', 'f')"), 0);
  EXPECT_THAT(eval("#!lua flags=no-cluster\nreturn 1").text, HasSubstr("no-cluster"));
}

TEST_P(ClusterRouting, ClientsFollowASlotThatMoves) {
  owner.run({"mset", "b", "1", "{b}2", "2"});
  Client blocked = nodes[0].connect();
  blocked.send({"blpop", "{b}list", "0"});
  nodes.await(0, {"info", "clients"}, "blocked_clients:1");
  Client subscriber = nodes[0].connect();
  subscriber.run({"ssubscribe", "b"});
  Client queued = nodes[0].connect();
  queued.pipeline({{"multi"}, {"get", "b"}});

  open_slot();
  EXPECT_EQ(migrate("b"), "OK");
  EXPECT_EQ(owner.run({"get", "b"}), "-ASK 3300 " + nodes.address(1));
  EXPECT_EQ(owner.run({"get", "{b}2"}), "2");
  EXPECT_THAT(owner.run({"mget", "b", "{b}2"}).text, StartsWith("TRYAGAIN"));
  const auto asked = other.pipeline({{"asking"}, {"get", "b"}, {"get", "b"}});
  EXPECT_EQ(asked[1], "1");
  EXPECT_EQ(asked[2], moved(0));
  EXPECT_THAT(other.pipeline({{"asking"}, {"mget", "b", "{b}2"}})[1].text, StartsWith("TRYAGAIN"));
  EXPECT_EQ(
      other.pipeline({{"asking"}, {"multi"}, {"get", "b"}, {"get", "b"}, {"exec"}}).back().str(),
      "[1, 1]");
  EXPECT_EQ(
      other.pipeline({{"asking"}, {"eval", "return redis.call('get', KEYS[1])", "1", "b"}})[1],
      "1");
  const Command finish{"cluster", "setslot", slot_of_b, "node", nodes.id(1)};
  EXPECT_THAT(owner.run(finish).text, HasSubstr("still hold keys"));

  EXPECT_EQ(migrate("{b}2"), "OK");
  EXPECT_EQ(other.run(finish), "OK");
  EXPECT_EQ(owner.run(finish), "OK");
  EXPECT_EQ(blocked.read(), moved(1));
  EXPECT_EQ(queued.run({"exec"}), moved(1));
  nodes.await(2, {"get", "b"}, nodes.address(1));
  nodes.await(3, {"dbsize"}, "0");
  // Redis 7.0 does not always tell its subscribers.
  if (*GetParam() == 'r') return;
  EXPECT_EQ(subscriber.read().str(), "[sunsubscribe, b, 0]");
}

TEST(ClusterMessages, ReachEveryNodeOrTheShardOnce) {
  Nodes nodes("srs", "rs");
  std::vector<Client> subscribers;
  for (size_t node = 0; node < nodes.size(); ++node) {
    subscribers.push_back(nodes[node].connect());
    subscribers.back().run({"subscribe", "news"});
  }
  for (size_t node = 0; node < nodes.size(); ++node) {
    const std::string text(node == 2 ? 1 << 20 : node, 'x');
    nodes.run(node, {"publish", "news", text});
    for (Client& subscriber : subscribers) EXPECT_TRUE(subscriber.read()[2] == text) << node;
  }
  for (const auto& [primary, channel] : {std::pair(0, "b"), std::pair(1, "c")}) {
    Client subscriber = nodes[primary + 3].connect();
    subscriber.run({"ssubscribe", channel});
    for (const char* text : {"one", "two"}) {
      nodes.run(primary, {"spublish", channel, text});
      EXPECT_EQ(subscriber.read()[2], text);
    }
    EXPECT_THAT(nodes.run(2, {"ssubscribe", channel}).text, StartsWith("MOVED"));
  }
}

TEST(ClusterClients, OfRedisPyAndIoRedisWork) {
  Nodes nodes("sss", "s");
  for (const auto& [interpreter, file] : {std::pair("/usr/bin/python3", "redis_py_cluster.py"),
                                          std::pair("node", "ioredis_cluster.js")}) {
    const auto [exit_code, output] =
        run_to_end({.command = {interpreter, source_folder() / "tests/system/clients" / file,
                                std::to_string(nodes[0].port())},
                    .environment = {"NODE_PATH=" + built("clients/node_modules")}});
    EXPECT_EQ(exit_code, 0) << output;
    EXPECT_EQ(ClusterClient(nodes[0].port()).run({"getdel", "finished"}), "yes");
  }
}

}  // namespace
}  // namespace seawall::test
