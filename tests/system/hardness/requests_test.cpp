// Requests that are well formed, and would take very much time or memory.

#include "tests/system/hardness/fixture.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

TEST_P(Hardness, PathologicalGlobsAreQuick) {
  start();
  const std::string key(200'000, 'a');
  Client client = connect();
  client.run({"SET", key, "v"});
  for (const std::string& glob :
       {repeated("a*", 5000) + "b", "*" + key.substr(100'000) + "b",
        "*" + key.substr(100'000) + "b*", "*" + repeated("a?", 2000) + "b*",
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

TEST_P(Hardness, AGlobIsReadOnceForAllKeysAndHasLimits) {
  start();
  Client client = connect();
  Command fill = {"MSET"};
  for (int key = 0; key < 20'000; ++key) fill.insert(fill.end(), {std::to_string(key), "v"});
  client.run(fill);
  const std::string stars(200'000, '*');
  EXPECT_EQ(client.run({"KEYS", stars + "19999"}).str(), "[19999]");
  EXPECT_EQ(client.run({"KEYS", "*[" + std::string(200'000, 'x') + "]*"}).str(), "[]");
  for (const std::string& glob : {stars + stars, "*" + std::string(5000, '?') + "*"}) {
    for (const Command& command : std::vector<Command>{{"KEYS", glob},
                                                       {"SCAN", "0", "MATCH", glob},
                                                       {"CONFIG", "GET", glob},
                                                       {"ACL", "SETUSER", "u", "~" + glob}}) {
      EXPECT_THAT(client.run(command).text, HasSubstr("a pattern")) << command[0];
    }
  }
}

TEST_P(Hardness, AHugeStringOfZerosTakesNoMemory) {
  start();
  Client client = connect();
  EXPECT_EQ(client.run({"SETRANGE", "a", "60000000", "x"}), 60'000'001);
  EXPECT_EQ(client.run({"SETBIT", "a", "800000007", "1"}), 0);
  EXPECT_EQ(client.run({"COPY", "a", "b"}), 1);
  EXPECT_EQ(client.run({"SETRANGE", "b", "7", "x"}), 100'000'001);
  EXPECT_EQ(client.run({"BITOP", "XOR", "c", "a", "b"}), 100'000'001);
  EXPECT_EQ(client.run({"BF.RESERVE", "bloom", "0.01", "300000000"}), "OK");
  EXPECT_EQ(client.run({"BF.ADD", "bloom", "item"}), 1);
  EXPECT_EQ(client.run({"BITCOUNT", "b"}), 9);
  EXPECT_EQ(client.run({"BITCOUNT", "c"}), 4);
  EXPECT_EQ(client.run({"GETRANGE", "b", "60000000", "60000000"}), "x");
  // Elsewhere, the system may back a whole huge page for one byte.
  expect_growth_under(64 * megabyte);
}

TEST_P(Hardness, NamingTheSameDataAgainAndAgainIsRefused) {
  start();
  Client client = connect();
  const std::string large(megabyte, 'v');
  client.pipeline({{"SET", "text", large},
                   {"HSET", "hash", "f", large},
                   {"SADD", "set", large},
                   {"ZADD", "zset", "1", large, "2", large + "w"},
                   {"XADD", "stream", "1", "f", large},
                   {"XGROUP", "CREATE", "stream", "g", "0"},
                   {"XREADGROUP", "GROUP", "g", "c", "STREAMS", "stream", ">"}});
  const auto times = [](Command command, const std::string& word) {
    command.resize(command.size() + 2000, word);
    return command;
  };
  for (const Command& command : std::vector<Command>{
           times({"MGET"}, "text"), times({"BITOP", "XOR", "k"}, "text"),
           times({"HMGET", "hash"}, "f"), times({"HGETEX", "hash", "FIELDS", "2000"}, "f"),
           times({"ZUNIONSTORE", "k", "2000"}, "zset"),
           times(times({"XREAD", "STREAMS"}, "stream"), "0"),
           times(times({"XREADGROUP", "GROUP", "g", "c", "STREAMS"}, "stream"), "0"),
           times({"XCLAIM", "stream", "g", "c", "0"}, "1")}) {
    EXPECT_THAT(client.run(command).text, HasSubstr("again and again")) << command[0];
  }
  EXPECT_THAT(client.run({"SRANDMEMBER", "set", "-2000"}).text, HasSubstr("the reply would be"));
  EXPECT_EQ(client.run(times({"SUNIONSTORE", "k"}, "set")), 1);
  EXPECT_EQ(client.run(times({"SDIFFSTORE", "k"}, "set")), 0);
  EXPECT_TRUE(client.run({"MGET", "text", "text", "text"})[2] == large);
}

TEST_P(Hardness, WorkThatGrowsFasterThanItsRequestHasALimit) {
  start();
  Client client = connect();
  Command rules = {"ACL", "SETUSER", "u"};
  Command items = {"BF.INSERT", "bloom", "CAPACITY", "1", "EXPANSION", "1", "ITEMS"};
  for (int index = 0; index < 20'000; ++index) {
    rules.push_back("~" + std::to_string(index));
    items.push_back(std::to_string(index));
  }
  EXPECT_THAT(client.run(rules).text, HasSubstr("at most 10000 rules"));
  rules.resize(2000);
  EXPECT_EQ(client.run(rules), "OK");
  EXPECT_THAT(client.run(items).text, HasSubstr("too many items"));

  client.run({"PFADD", "counter", "a"});
  client.run({"SETRANGE", "counter", "100000000", "x"});
  EXPECT_THAT(client.run({"PFADD", "counter", "b"}).text, StartsWith("INVALIDOBJ"));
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
