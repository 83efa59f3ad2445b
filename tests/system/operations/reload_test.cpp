#include <thread>

#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

const std::string patient = "max_wait = '10m'\nlease_ttl = '10m'\n";

using Reload = OperationsTest;
INSTANTIATE_TEST_SUITE_P(On, Reload, both_upstreams(), backend_name);

TEST_P(Reload, SighupGivesAPlainEndpointItsFirstRule) {
  run("");
  Client client = connect();
  EXPECT_EQ(client.run({"get", "p:1"}), nil);
  write(rule_on("p:*", shop(10) + "load = { ttl = '1h' }"));
  gateway->process().signal(SIGHUP);
  ASSERT_TRUE(logs("Reloaded"));
  EXPECT_EQ(client.run({"get", "p:1"}), "body 1");
}

TEST_P(Reload, RequestsBehindItMeetTheNewRules) {
  run("");
  write(rule_on("p:*", "id = 'integer'\nabsent = { text = 'none' }"));
  const auto replies = connect().pipeline({{"get", "p:x"}, {"seawall", "reload"}, {"get", "p:x"}});
  EXPECT_THAT(replies, testing::ElementsAre(nil, "OK", "none"));
}

TEST_P(Reload, AnUnchangedRuleKeepsItsFilterAndItsLeases) {
  const std::string kept = rule_on("p:*", shop(100) + "filter = {}\nabsent = 'error'");
  run(kept);
  std::vector<Client> readers = hold_readers("p:1", 20);
  const int64_t queries = figure("origin_queries");
  ASSERT_EQ(reload("\n\n" + kept + rule_on("q:*")), "OK");
  EXPECT_EQ(figure("filter_ids"), 100);
  EXPECT_EQ(figure("origin_queries"), queries);
  connect().run({"set", "p:1", "v"});
  int filled = 0;
  for (Client& reader : readers) filled += reader.read() == "v";
  EXPECT_GE(filled, 10);
  EXPECT_EQ(figure("coalesced"), filled);
}

TEST_P(Reload, ReadsThatWaitUnderAChangedRuleStillGetTheirFill) {
  run(rule_on("p:*", patient));
  std::vector<Client> readers = hold_readers("p:1", 20);
  ASSERT_EQ(reload(rule_on("p:*", patient + "jitter = 0")), "OK");
  connect().run({"set", "p:1", "v"});
  int filled = 0;
  for (Client& reader : readers) filled += reader.read() == "v";
  EXPECT_GE(filled, 10);
}

TEST_P(Reload, ReadsThatWaitUnderARemovedRuleAreAnswered) {
  run(rule_on("p:*", patient + "max_misses = 1"));
  std::vector<Client> readers = hold_readers("p:1", 300);
  ASSERT_EQ(reload(""), "OK");
  // Overdue leases alone would take minutes over them.
  for (Client& reader : readers) EXPECT_EQ(reader.read(), nil);
  EXPECT_EQ(connect().run({"seawall", "hotkeys"}).str(), "[]");
}

TEST_P(Reload, AnOriginMoves) {
  const std::string rule = rule_on("p:*", shop(10) + "load = { ttl = '1h' }");
  run(rule + "[log]\nlevel = 'debug'");
  Client client = connect();
  EXPECT_EQ(client.run({"get", "p:1"}), "body 1");
  Database(folder / "new.db").run("CREATE TABLE product AS SELECT 2 AS id, 'moved' AS body");
  origin_url = "sqlite:new.db";
  ASSERT_EQ(reload(rule + "[log]\nlevel = 'debug'"), "OK");
  EXPECT_EQ(client.run({"mget", "p:1", "p:2"}).str(), "[body 1, moved]");
  EXPECT_TRUE(logs("All retired rules and origins are freed"));
}

TEST_P(Reload, ABadFileIsReportedAndTheOldOneStaysInForce) {
  run(rule_on("p:*", "id = 'integer'\nabsent = { text = 'none' }"));
  folder.write("users.acl", "user app on hunter2 +@all");
  folder.write("bad.pem", "no certificate");
  EXPECT_THAT(reload(rule_on("p:*", "max_wiat = '1s'\njitter = 7")).str(),
              AllOf(StartsWith("-ERR not reloaded"), HasSubstr("max_wiat"), HasSubstr("jitter")));
  EXPECT_THAT(reload("", "aclfile = 'users.acl'").str(), HasSubstr("users.acl:1"));
  EXPECT_THAT(reload("", "tls = { cert = 'bad.pem', key = 'bad.pem' }").str(),
              HasSubstr("bad.pem"));
  EXPECT_EQ(connect().run({"get", "p:x"}), "none");
  EXPECT_TRUE(logs("bad.pem"));
  EXPECT_THAT(gateway->process().output(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(metric("reloads_refused_total"), 3);
  EXPECT_EQ(metric("last_reload_refused"), 1);
}

TEST_P(Reload, PutsThePasswordOfTheFileBackInForce) {
  run("", "password = 'sesame'");
  Client client = connect();
  client.pipeline({{"auth", "sesame"}, {"acl", "setuser", "default", "nopass"}});
  ASSERT_EQ(connect().run({"ping"}), "PONG");
  ASSERT_EQ(client.run({"seawall", "reload"}), "OK");
  EXPECT_THAT(connect().run({"ping"}).str(), StartsWith("-NOAUTH"));
  EXPECT_EQ(client.run({"ping"}), "PONG");
}

TEST_P(Reload, AChangeThatNeedsARestartSaysSoAndTheRestTakesEffect) {
  run("");
  const std::string first = std::exchange(listen, "'unix:elsewhere.sock'");
  EXPECT_EQ(reload(rule_on("p:*", "id = 'integer'\nabsent = { text = 'none' }")),
            "OK, but these changes need a restart: gateway.listen");
  EXPECT_EQ(connect().run({"get", "p:x"}), "none");
  EXPECT_EQ(metric("restart_needed"), 1);
  listen = first;
  EXPECT_EQ(reload(""), "OK");
  EXPECT_EQ(metric("restart_needed"), 0);
}

TEST_P(Reload, NoReadIsLostOrWrongWhileRulesComeAndGo) {
  const std::string source = shop(50);
  const auto rules = [&](int round) {
    return rule_on("p:*", source + fmt::format("load = {{ ttl = '{}ms' }}\nfilter = {{}}\n"
                                               "warm = {{ ids = 'SELECT 1', pin = true }}",
                                               20 + round)) +
           (round % 2 ? rule_on("a:*", "max_misses = 2\ndelete_again = '5ms'") : "");
  };
  run(rules(0));
  std::jthread reloader([&](const std::stop_token& stop) {
    for (int round = 1; !stop.stop_requested(); ++round) EXPECT_EQ(reload(rules(round % 9)), "OK");
  });
  Application application(1ms, "10");
  together(6, [&](Client& client, int reader) {
    for (int turn = 0; turn < 100 || metric("reloads_total") < 20; ++turn) {
      const int id = 1 + (turn * 7 + reader) % 60;
      EXPECT_EQ(client.run({"get", key_of(id)}).str(),
                id > 50 ? "nil" : fmt::format("body {}", id));
      EXPECT_EQ(application.fetch(client, fmt::format("a:{}", turn % 3)), "value");
      client.run({"del", fmt::format("a:{}", reader)});
    }
  });
}

class ReloadedReads : public OperationsTest {
 protected:
  /// Repeats a read until the primary no longer sees it.
  [[nodiscard]] bool spares_primary(Client& client, const std::string& key) const {
    Client primary = backend->node(0).connect();
    return wait_until([&] {
      primary.run({"config", "resetstat"});
      client.run({"get", key});
      return !says(backend->node(0), {"info", "commandstats"}, "cmdstat_get:");
    });
  }
};
INSTANTIATE_TEST_SUITE_P(On, ReloadedReads, remote_shapes(), backend_name);

TEST_P(ReloadedReads, TheNearCacheComesInWhileAWriteIsUnderWayAndMovesToOtherKeys) {
  run("");
  Client client = connect();
  Client direct = backend->node(0).connect();
  client.run({"mset", "{b}p:1", "old", "{b}q:1", "old"});
  direct.run({"client", "pause", "600000", "write"});
  Client writer = connect();
  writer.send({"set", "{b}p:1", "written"});
  ASSERT_TRUE(wait_until([&] { return says(backend->node(0), {"info"}, "blocked_clients:1"); }));
  ASSERT_EQ(reload(rule_on("{b}p:*", "near_cache = true")), "OK");
  direct.run({"client", "unpause"});
  EXPECT_EQ(writer.read(), "OK");
  EXPECT_TRUE(spares_primary(client, "{b}p:1"));
  EXPECT_EQ(client.run({"get", "{b}p:1"}), "written");

  ASSERT_EQ(reload(rule_on("{b}q:*", "near_cache = true")), "OK");
  EXPECT_TRUE(spares_primary(client, "{b}q:1"));
  EXPECT_TRUE(says(backend->node(0), {"info"}, "tracking_total_prefixes:1"));
  direct.run({"set", "{b}q:1", "elsewhere"});
  EXPECT_TRUE(wait_until([&] { return client.run({"get", "{b}q:1"}) == "elsewhere"; }));

  ASSERT_EQ(reload(""), "OK");
  EXPECT_TRUE(wait_until([&] { return says(backend->node(0), {"info"}, "tracking_clients:0"); }));
}

TEST_P(ReloadedReads, ARuleBeginsToReadFromReplicas) {
  backend = start_backend(GetParam(), 1);
  run("");
  Client client = connect();
  client.run({"set", "{b}p:1", "0"});
  ASSERT_EQ(reload(rule_on("{b}p:*", "read_from = 'replicas'")), "OK");
  EXPECT_TRUE(spares_primary(client, "{b}p:1"));
  EXPECT_EQ(client.pipeline({{"incr", "{b}p:1"}, {"get", "{b}p:1"}})[1], "1");
}

}  // namespace
}  // namespace seawall::test
