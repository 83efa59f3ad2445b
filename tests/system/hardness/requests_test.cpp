// Requests that are well formed, and would take very much time or memory.

#include "tests/system/hardness/fixture.h"

namespace seawall::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* memory_cap = "--as=536870912";

TEST_P(Hardness, PathologicalGlobsAreQuick) {
  start();
  const std::string key(200'000, 'a');
  Client client = connect();
  client.run({"SET", key, "v"});
  for (const std::string& glob :
       {repeated("a*", 5000) + "b", "*" + key.substr(100'000) + "b",
        "*" + key.substr(100'000) + "b*", "*" + repeated("a?", 10'000) + "b*",
        "*[" + std::string(20'000, 'b') + "]*"}) {
    EXPECT_EQ(client.run({"KEYS", glob}).str(), "[]");
    EXPECT_EQ(client.run({"SCAN", "0", "MATCH", glob, "COUNT", "1000"})[1].str(), "[]");
    Client other = connect();
    other.run({"PSUBSCRIBE", glob});
    EXPECT_EQ(client.run({"PUBLISH", key, "m"}), 0);
    client.run({"ACL", "SETUSER", "u", "reset", "on", "nopass", "+get", "~" + glob});
    other = connect();
    EXPECT_EQ(other.run({"AUTH", "u", ""}), "OK");
    EXPECT_THAT(other.run({"GET", key}).text, StartsWith("NOPERM"));
  }
  EXPECT_EQ(client.run({"GET", "glob:" + key}), nil);
  EXPECT_EQ(client.run({"GET", "id:" + key}).is_error(), GetParam() != "node");
}

TEST_P(Hardness, ArgumentsPastALimitAreRefusedAtNoCost) {
  start();
  const std::string most = "4611686018427387903";
  Client client = connect();
  Command fill = {"RPUSH", "list"};
  fill.resize(20'000, "1");
  client.pipeline({fill,
                   {"SADD", "set", "a"},
                   {"HSET", "hash", "a", "1"},
                   {"ZADD", "zset", "1", "a"},
                   {"GEOADD", "geo", "1", "1", "a"},
                   {"SET", "text", std::string(20'000, 'a')}});
  client.run({"SET", "large1", std::string(100'000, 'v')});
  Command sort = {"SORT", "list", "STORE", "k"};
  while (sort.size() < 40'000) sort.insert(sort.end(), {"GET", "#"});
  for (const Command& command :
       std::vector<Command>{{"SETRANGE", "k", "536870912", "x"},
                            {"SETRANGE", "k", "9223372036854775807", "x"},
                            {"SETBIT", "k", "4294967296", "1"},
                            {"BITFIELD", "k", "SET", "u8", "#" + most, "1"},
                            {"BF.RESERVE", "k", "0.0001", most},
                            {"CF.RESERVE", "k", most},
                            {"SRANDMEMBER", "set", "-" + most},
                            {"HRANDFIELD", "hash", "-" + most, "WITHVALUES"},
                            {"ZRANDMEMBER", "zset", "-" + most, "WITHSCORES"},
                            {"LCS", "text", "text"},
                            {"SORT", "list", "GET", "large*", "STORE", "k"},
                            sort}) {
    EXPECT_THAT(client.run(command).str(), StartsWith("-ERR")) << command[0];
  }
  EXPECT_EQ(client
                .run({"GEOSEARCH", "geo", "FROMLONLAT", "0", "0", "BYRADIUS", "1e300", "km",
                      "COUNT", most})
                .str(),
            "[a]");
  EXPECT_EQ(client.run({"SORT", "zset", "ALPHA", "LIMIT", "0", most}).str(), "[a]");
  EXPECT_EQ(client.run({"EXISTS", "k"}), 0);
  expect_growth_under(32 * megabyte);
}

TEST_P(Hardness, UnderACapWhatDoesNotFitGetsAnError) {
  if (sanitized || GetParam() == "remote") GTEST_SKIP() << "no store runs under the cap";
  start(memory_cap);
  Client client = connect();
  ASSERT_EQ(client.run({"SETRANGE", "large", "160000000", "x"}), 160'000'001);
  client.run({"SET", "text", std::string(11'000, 'a')});
  for (const Command& command :
       std::vector<Command>{{"SETRANGE", "k", "500000000", "x"},
                            {"SETBIT", "k", "4000000000", "1"},
                            {"BITFIELD", "k", "SET", "u8", "4000000000", "1"},
                            {"BF.RESERVE", "k", "0.01", "300000000"},
                            {"COPY", "large", "k"},
                            {"BITOP", "NOT", "k", "large"},
                            {"LCS", "text", "text"},
                            {"MGET", "large", "large", "large"},
                            {"EVAL", "return ('x'):rep(4e8)", "0"}}) {
    EXPECT_THAT(client.run(command).str().substr(0, 100),
                AnyOf(StartsWith("-OOM"), HasSubstr("not enough memory")))
        << command[0];
  }
  EXPECT_EQ(client.run({"EXISTS", "k"}), 0);
}

TEST_P(Hardness, UnderACapAFullStoreRefusesWritesUntilItIsEmptied) {
  if (sanitized || GetParam() == "remote") GTEST_SKIP() << "no store runs under the cap";
  start(memory_cap);
  const std::string value(100'000, 'v');
  Reply reply;
  for (int key = 0; !reply.is_error(); ++key)
    reply = bystander->run({"SET", std::to_string(key), value});
  EXPECT_THAT(reply.text, StartsWith("OOM"));
  EXPECT_TRUE(connect().run({"GET", "0"}) == value);
  EXPECT_EQ(bystander->run({"FLUSHALL"}), "OK");
  EXPECT_TRUE(wait_until([&] { return bystander->run({"SET", "k", value}) == "OK"; }));
}

TEST_P(Hardness, UnderACapARequestOrTransactionThatDoesNotFitCostsOnlyItsClient) {
  if (sanitized) GTEST_SKIP() << "a sanitizer does not start under the cap";
  start(memory_cap);
  const std::string value(megabyte, 'v');
  Client client = connect();
  client.run({"MULTI"});
  Reply reply;
  while (!reply.is_error()) reply = client.run({"SET", "k", value});
  EXPECT_THAT(reply.text, StartsWith("OOM"));
  EXPECT_THAT(client.run({"EXEC"}).text, StartsWith("EXECABORT"));

  Client wordy = connect();
  EXPECT_ANY_THROW(
      wordy.send_bytes("*8000001\r\n$3\r\ndel\r\n" + repeated("$0\r\n\r\n", 8'000'000));
      wordy.read());

  client.send_bytes("*3\r\n$3\r\nset\r\n$1\r\nk\r\n$500000000\r\n");
  EXPECT_ANY_THROW(for (int left = 470; left > 0; --left) client.send_bytes(value));
}

TEST_P(Hardness, AScriptThatRunsAwayInALibraryCallCanBeKilled) {
  start();
  ASSERT_EQ(bystander->run({"CONFIG", "SET", "busy-reply-threshold", "5"}), "OK");
  // Before a remote backend, clients share the connection that the script holds up.
  Client operator_of_store = (backend ? backend : server)->connect();
  Client runner = connect();
  for (const char* source : {"return ('a'):rep(200):find(('a*'):rep(30) .. 'b')",
                             "return ('a'):rep(200):match(('.-'):rep(30) .. 'b')",
                             "return ('('):rep(1e7):gsub('%b()', '')",
                             "for _ in ('a'):rep(99):gmatch(('a?'):rep(99) .. 'b') do end",
                             "while true do pcall(string.find, ('a'):rep(1e6), 'a*b') end",
                             "while true do (''):rep(2e9) end"}) {
    runner.send({"EVAL", source, "0"});
    ASSERT_TRUE(wait_until([&] {
      return operator_of_store.run({"GET", "k"}).text.starts_with("BUSY");
    })) << source;
    EXPECT_EQ(operator_of_store.run({"SCRIPT", "KILL"}), "OK");
    EXPECT_THAT(runner.read().text, StartsWith("ERR Script killed")) << source;
  }
}

}  // namespace
}  // namespace seawall::test
