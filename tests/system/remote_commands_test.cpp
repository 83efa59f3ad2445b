// What works against one Redis works through the gateway.

#include <set>

#include <numeric>

#include "tests/support/sanitizer.h"
#include "tests/system/remote_fixture.h"

namespace seawall::test {
namespace {

using std::to_string;

class Remote : public RemoteTest {
 protected:
  void SetUp() override { start(); }
};
INSTANTIATE_TEST_SUITE_P(On, Remote, remote_shapes(), backend_name);

TEST_P(Remote, EachConnectionHasItsOwnProtocolAndLogin) {
  open_gateway("timeout = '10s'\n", "password = 'pw'\n");
  Client modern = connect();
  Client classic = connect();
  EXPECT_THAT(classic.run({"get", "h"}).str(), StartsWith("-NOAUTH"));
  EXPECT_EQ(modern.run({"hello", "3", "auth", "default", "pw"}).kind, wire::Kind::map);
  EXPECT_EQ(replies(classic, {{"auth", "pw"}, {"hset", "h", "f", "v"}, {"hgetall", "h"}}),
            "OK 1 [f, v]");
  EXPECT_EQ(modern.run({"hgetall", "h"}).str(), "{f, v}");
  EXPECT_THAT(modern.run({"hello", "4"}).str(), StartsWith("-NOPROTO"));
  EXPECT_EQ(replies(modern, {{"mget"}, {"nosuch", "x"}, {"ping"}}),
            "-ERR wrong number of arguments for 'mget' command "
            "-ERR unknown command 'nosuch', with args beginning with: 'x'  PONG");
  Client typed = connect();
  typed.send_bytes("AUTH pw\r\nSET k 1\r\nGET k\r\nQUIT\r\n");
  EXPECT_EQ(typed.read_to_end(), "+OK\r\n+OK\r\n$1\r\n1\r\n+OK\r\n");
}

TEST_P(Remote, AllKeysLookLikeOneServers) {
  Client client = connect();
  Command mset{"mset"};
  for (int key = 0; key < 1000; ++key)
    mset.insert(mset.end(), {"k" + to_string(key), to_string(key)});
  EXPECT_EQ(replies(client, {mset, {"dbsize"}, {"mget", "k7", "no", "k1", "k7"}}),
            "OK 1000 [7, nil, 1, 7]");
  std::set<std::string> seen;
  std::string cursor = "0";
  do {
    const Reply page = client.run({"scan", cursor, "count", "10"});
    cursor = to_string(std::stoull(page[0].text));
    for (const auto& key : page[1].items) seen.insert(key.text);
  } while (cursor != "0");
  EXPECT_EQ(seen.size(), 1000);
  EXPECT_EQ(client.run({"keys", "k1?"}).items.size(), 10);
  EXPECT_THAT(client.run({"info"}).text, HasSubstr("db0:keys=1000,"));
  EXPECT_EQ(replies(client, {{"exists", "k1", "k2", "k1", "no"},
                             {"touch", "k1", "k2"},
                             {"del", "k1", "k2", "no"},
                             {"unlink", "k3", "k4"},
                             {"mset", "a", "1", "b"},
                             {"flushall"},
                             {"set", "a", "1"},
                             {"randomkey"},
                             {"dbsize"}}),
            "3 2 2 2 -ERR wrong number of arguments for 'mset' command OK OK a 1");

  const std::string sha = client.run({"script", "load", "return KEYS[1]"}).text;
  for (const char* key : {"a", "b", "c"}) EXPECT_EQ(client.run({"evalsha", sha, "1", key}), key);
  EXPECT_EQ(replies(client, {{"script", "exists", sha, "0"}, {"wait", "0", "0"}}), "[1, 0] 0");
  if (is_cluster()) {
    EXPECT_THAT(client.run({"msetnx", "b", "1", "c", "2"}).str(), StartsWith("-CROSSSLOT"));
  }
}

TEST_P(Remote, ATransactionIsWholeOrNothing) {
  Client client = connect();
  EXPECT_EQ(replies(client, {{"multi"}, {"incr", "{a}1"}, {"ping"}, {"incr", "{a}2"}, {"exec"}}),
            "OK QUEUED QUEUED QUEUED [1, PONG, 1]");
  client.pipeline({{"multi"}, {"incr", "a"}, {"incr", "b"}, {"exec"}});
  EXPECT_EQ(client.run({"exists", "a", "b"}), is_cluster() ? 0 : 2);
  EXPECT_THAT(replies(client, {{"multi"}, {"set", "c", "1"}, {"nosuch"}, {"exec"}, {"get", "c"}}),
              testing::EndsWith("previous errors. nil"));

  for (const bool disturbed : {true, false}) {
    EXPECT_EQ(client.run({"watch", "c"}), "OK");
    if (disturbed) connect().run({"set", "c", "5"});
    EXPECT_EQ(client.pipeline({{"get", "c"}, {"multi"}, {"incr", "c"}, {"exec"}})[3].str(),
              disturbed ? "nil" : "[6]");
  }
  // The next to borrow the link does not inherit the watch.
  client.pipeline({{"watch", "{c}old"}, {"unwatch"}, {"set", "{c}old", "1"}, {"watch", "c"}});
  EXPECT_EQ(client.pipeline({{"multi"}, {"incr", "c"}, {"exec"}})[2].str(), "[7]");
}

TEST_P(Remote, NoDatabaseLeaksIntoAnotherConnection) {
  Client client = connect();
  EXPECT_THAT(client.run({"select", "99"}).str(), StartsWith("-ERR"));
  if (is_cluster()) return;
  EXPECT_EQ(replies(client, {{"set", "k", "0"},
                             {"select", "1"},
                             {"set", "k", "1"},
                             {"multi"},
                             {"select", "2"},
                             {"set", "k", "2"},
                             {"exec"},
                             {"get", "k"},
                             {"select", "1"},
                             {"get", "k"},
                             {"move", "k", "3"},
                             {"select", "3"},
                             {"get", "k"},
                             {"reset"},
                             {"get", "k"}}),
            "OK OK OK OK QUEUED QUEUED [OK, OK] 2 OK 1 1 OK 1 RESET 0");
}

TEST_P(Remote, ABlockedClientOutlastsTheTimeoutAndHoldsNobodyUp) {
  open_gateway("timeout = '1s'\n");
  Client client = connect();
  const auto blocked = [&](int count) {
    return wait_until([&] { return figure(primary(), "blocked_clients:") == count; });
  };
  {
    Client leaving = connect();
    leaving.send({"blpop", "b", "0"});
    ASSERT_TRUE(blocked(1));
  }
  ASSERT_TRUE(blocked(0));
  Client waiting = connect();
  const std::string id = to_string(waiting.run({"client", "id"}).integer);
  waiting.send({"blpop", "b", "30"});
  EXPECT_FALSE(waiting.hears_within(1300ms));
  EXPECT_EQ(client.run({"rpush", "b", "x"}), 1);
  EXPECT_EQ(waiting.read().str(), "[b, x]");

  waiting.send({"xread", "block", "0", "streams", "b", "$"});
  ASSERT_TRUE(blocked(1));
  EXPECT_EQ(client.run({"client", "unblock", id}), 1);
  EXPECT_EQ(waiting.read(), nil);
}

TEST_P(Remote, BorrowedConnectionsAreGivenBack) {
  {
    std::deque<Client> clients;
    for (int count = 0; count < 30; ++count) {
      const Command commands[] = {{"watch", "b"}, {"subscribe", "b"}, {"client", "tracking", "on"}};
      clients.emplace_back(connect()).run(commands[count % 3]);
    }
    EXPECT_GE(figure(*gateway, "borrowed_connections:"), 30);
  }
  EXPECT_TRUE(wait_until([&] { return figure(*gateway, "borrowed_connections:") <= 8; }));
}

TEST_P(Remote, SubscriptionsAreCountedAndHeardOnce) {
  Client listener = connect();
  Client client = connect();
  const auto next = [&](int count) {
    std::string text;
    while (count-- > 0) text += listener.read().str();
    return text;
  };
  listener.send({"subscribe", "a", "b", "c"});
  EXPECT_EQ(next(3), "[subscribe, a, 1][subscribe, b, 2][subscribe, c, 3]");
  EXPECT_EQ(replies(client, {{"publish", "a", "1"}, {"publish", "b", "2"}, {"publish", "c", "3"}}),
            "1 1 1");
  EXPECT_EQ(next(3), "[message, a, 1][message, b, 2][message, c, 3]");
  EXPECT_THAT(listener.run({"get", "k"}).str(), HasSubstr("only (P|S)SUBSCRIBE"));
  listener.send({"unsubscribe"});
  EXPECT_EQ(next(3), "[unsubscribe, a, 2][unsubscribe, b, 1][unsubscribe, c, 0]");
  EXPECT_EQ(listener.run({"get", "k"}), nil);

  client.run({"config", "set", "notify-keyspace-events", "E$"});
  listener.pipeline({{"psubscribe", "__keyevent*"}, {"ssubscribe", "a"}});
  for (const std::string key : {"a", "b", "c"}) {
    client.run({"set", key, "1"});
    EXPECT_EQ(listener.read()[3], key);
  }
  EXPECT_EQ(client.run({"spublish", "a", "hi"}), 1);
  EXPECT_EQ(next(1), "[smessage, a, hi]");
}

TEST_P(Remote, SubscriptionsAreConfirmedWithRepliesOff) {
  Client listener = connect();
  listener.send({"client", "reply", "off"});
  EXPECT_EQ(listener.run({"subscribe", "a"}).str(), "[subscribe, a, 1]");
  EXPECT_EQ(listener.run({"unsubscribe"}).str(), "[unsubscribe, a, 0]");
}

TEST_P(Remote, WaitGivesNoCountThatItCannotVouchFor) {
  Client client = connect();
  EXPECT_EQ(client.run({"wait", "0", "0"}), 0);
  primary().connect().run({"config", "set", "maxmemory", "1"});
  EXPECT_THAT(client.run({"wait", "0", "0"}).str(), HasSubstr("OOM"));
}

TEST_P(Remote, TrackingInvalidatesInBothProtocols) {
  Client modern = connect();
  modern.pipeline({{"hello", "3"}, {"client", "tracking", "on"}, {"mget", "a", "b"}});
  Client listener = connect();
  const std::string id = to_string(listener.run({"client", "id"}).integer);
  listener.run({"subscribe", "__redis__:invalidate"});
  Client classic = connect();
  EXPECT_EQ(classic.run({"client", "tracking", "on", "redirect", id, "bcast", "prefix", "b"}),
            "OK");
  connect().run({"set", "b", "1"});
  EXPECT_EQ(modern.read()[1].str(), "[b]");
  EXPECT_EQ(listener.read().str(), "[message, __redis__:invalidate, [b]]");

  EXPECT_EQ(modern.run({"client", "tracking", "on", "redirect", id}), "OK");
  connect().run({"set", "a", "1"});
  EXPECT_EQ(listener.read().str(), "[message, __redis__:invalidate, [a]]");
  EXPECT_EQ(modern.run({"client", "tracking", "on"}), "OK");

  primary().connect().run({"client", "kill", "type", "normal"});
  EXPECT_EQ(modern.read()[1], nil);
}

TEST_P(Remote, ClientsLearnNeitherTheLoginNorTheNodes) {
  for (const Server& node : backend->nodes()) {
    node.connect().pipeline({{"acl", "setuser", "gate", "on", ">secret", "~*", "&*", "+@all"},
                             {"config", "set", "requirepass", "secret", "masterauth", "secret"}});
  }
  open_gateway("username = 'gate'\npassword = 'secret'\n");
  Client client = connect();
  EXPECT_EQ(client.run({"set", "a", "1"}), "OK");
  const std::string told = replies(client, {{"config", "get", "*"},
                                            {"acl", "getuser", "gate"},
                                            {"multi"},
                                            {"config", "get", "requirepass"},
                                            {"exec"}});
  EXPECT_THAT(told, HasSubstr("maxmemory"));
  EXPECT_THAT(told, Not(HasSubstr("secret")));
  EXPECT_EQ(client.run({"config", "get", "cluster-enabled"}).str(), "[cluster-enabled, no]");
  EXPECT_THAT(client.run({"config|get", "requirepass"}).str(), StartsWith("-ERR unknown command"));
  for (const Command& command : std::vector<Command>{{"config", "set", "requirepass", "x"},
                                                     {"cluster", "slots"},
                                                     {"replicaof", "no", "one"},
                                                     {"sync"}}) {
    EXPECT_TRUE(client.run(command).is_error()) << command[0];
  }
  EXPECT_THAT(client.run({"info"}).text,
              testing::AllOf(HasSubstr("redis_mode:standalone"), HasSubstr("cluster_enabled:0")));

  client.pipeline(
      {{"acl", "setuser", "ann", "on", ">pw", "~ann:*", "+@all"}, {"auth", "ann", "pw"}});
  EXPECT_THAT(client.run({"eval", "return redis.call('get', 'a')", "0"}).str(),
              StartsWith("-NOPERM"));

  open_gateway("password = 'wrong'\ntimeout = '500ms'\n");
  EXPECT_THAT(connect().run({"get", "a"}).str(), StartsWith("-ERR backend unavailable"));
  EXPECT_THAT(gateway->process().output(), HasSubstr("WRONGPASS"));
}

TEST_P(Remote, AReplyDoesNotWaitForAHeldReadLaterInItsBatch) {
  open_gateway("timeout = '10s'\n[[rule]]\nmatch = 'p:*'\n");
  Client loader = connect();
  Client waiter = connect();
  int attempt = 0;
  // If PONG waits for the read, then by the time it comes that read has been given a nil.
  EXPECT_TRUE(wait_until([&] {
    const std::string key = "p:" + std::to_string(++attempt);
    loader.run({"get", key});
    waiter.send_bytes(loadtest::encode({"ping"}) + loadtest::encode({"get", key}));
    EXPECT_EQ(waiter.read(), "PONG");
    loader.run({"set", key, "row"});
    return waiter.read() == "row";
  }));
}

TEST_P(Remote, LargeRepliesStayWholeAndInOrderAmongSmallOnes) {
  Client client = connect();
  std::vector<Command> reads;
  std::vector<std::string> values;
  for (const size_t size : {3'000'000, 5, 300'000, 300'000, 9'000'000, 70'000, 1'000'000, 1}) {
    const std::string key = std::to_string(values.size());
    std::string& value = values.emplace_back(size, ' ');
    std::iota(value.begin(), value.end(), key[0]);
    ASSERT_EQ(client.run({"set", key, value}), "OK");
    reads.push_back({"get", key});
  }
  for (int round = 0; round < 3; ++round) {
    for (size_t at = 0; at < reads.size(); ++at) ASSERT_TRUE(client.run(reads[at]) == values[at]);
    const std::vector<Reply> answers = client.pipeline(reads);
    for (size_t at = 0; at < reads.size(); ++at) ASSERT_TRUE(answers[at] == values[at]);
  }
}

TEST_P(Remote, AClientThatNeverReadsCostsBoundedMemory) {
  if (sanitized) GTEST_SKIP() << "a sanitizer's allocator holds on to freed memory";
  Client client = connect();
  client.pipeline({{"set", "b", std::string(1 << 20, 'x')}, {"set", "a", "small"}});
  const size_t before = gateway->process().resident_bytes();
  {
    // Small replies first, so that as many as are ever allowed are under way at once.
    Client greedy = connect();
    std::string requests;
    for (int count = 0; count < 10'000; ++count)
      requests += loadtest::encode({"get", count < 500 ? "a" : "b"});
    greedy.send_bytes(requests);
    ASSERT_TRUE(wait_until([&] { return gets(primary()) >= (is_cluster() ? 32 : 532); }));
    for (int count = 0; count < 50; ++count) {
      EXPECT_EQ(client.run({"strlen", "b"}), 1 << 20);
      EXPECT_LT(gateway->process().resident_bytes(), before + (256 << 20));
    }
    for (int count = 0; count < 900; ++count)
      ASSERT_EQ(greedy.read().text.size(), count < 500 ? 5 : 1 << 20);
  }
  EXPECT_TRUE(
      wait_until([&] { return gateway->process().resident_bytes() < before + (48 << 20); }));
}

}  // namespace
}  // namespace seawall::test
