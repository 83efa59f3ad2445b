// Under a cap on the process's memory, what does not fit is refused, and the process goes on.

#include "tests/system/hardness/fixture.h"

namespace seawall::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* memory_cap = "--as=536870912";

/// Takes addresses, and next to no pages, until writes are refused.
void fill_store(Client& client) {
  int key = 0;
  for (const char* offset : {"20000000", "1000000"}) {
    while (!client.run({"SETRANGE", "filler" + std::to_string(key++), offset, "x"}).is_error()) {
    }
  }
}

TEST_P(Hardness, UnderACapWhatDoesNotFitGetsAnError) {
  if (sanitized || GetParam() == "remote") GTEST_SKIP() << "no store runs under the cap";
  start(memory_cap);
  Client client = connect();
  ASSERT_EQ(client.run({"SETRANGE", "large", "220000000", "x"}), 220'000'001);
  ASSERT_EQ(client.run({"RENAME", "large", "larger"}), "OK");
  for (const Command& command :
       std::vector<Command>{{"SETRANGE", "k", "500000000", "x"},
                            {"SETBIT", "k", "4000000000", "1"},
                            {"BITFIELD", "k", "SET", "u8", "4000000000", "1"},
                            {"BF.RESERVE", "k", "0.01", "300000000"},
                            {"COPY", "larger", "k"},
                            {"BITOP", "NOT", "k", "larger"},
                            {"EVAL", "return ('x'):rep(4e8)", "0"},
                            {"EVAL", "return cjson.encode(('x'):rep(3e7))", "0"}}) {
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

TEST_P(Hardness, UnderACapAWriteThatReturnsOrCopiesTooMuchChangesNothing) {
  if (sanitized || GetParam() != "node") GTEST_SKIP() << "one store under the cap is enough";
  start("--as=805306368");
  Client client = connect();
  const std::string large(30 * megabyte, 'v');
  // Among so many, a sample misses the large member.
  Command members = {"SADD", "set", large};
  for (int member = 0; member < 5000; ++member) members.push_back(std::to_string(member));
  for (const Command& command : std::vector<Command>{members,
                                                     {"RPUSH", "list", large},
                                                     {"HSET", "hash", "f", large},
                                                     {"ZADD", "zset", "1", large},
                                                     {"XADD", "stream", "1", "f", large},
                                                     {"XGROUP", "CREATE", "stream", "g", "0"}}) {
    ASSERT_FALSE(client.run(command).is_error()) << command[0];
  }
  client = connect();
  const std::string payload = client.run({"DUMP", "list"}).text;
  // The first connection must have given its buffer back before the store is filled.
  ASSERT_TRUE(wait_until(
      [&] { return client.run({"INFO"}).text.find("connected_clients:2") != std::string::npos; }));
  fill_store(client);
  for (const Command& command :
       std::vector<Command>{{"LPOP", "list"},
                            {"BLPOP", "list", "0"},
                            {"LMOVE", "list", "k", "LEFT", "LEFT"},
                            {"ZPOPMIN", "zset"},
                            {"HGETDEL", "hash", "FIELDS", "1", "f"},
                            {"XREADGROUP", "GROUP", "g", "c", "STREAMS", "stream", ">"},
                            {"XCLAIM", "stream", "g", "c", "0", "1", "FORCE"},
                            {"SUNION", "set"},
                            {"COPY", "set", "k"},
                            {"RESTORE", "k", "0", payload}}) {
    EXPECT_THAT(client.run(command).str().substr(0, 100), StartsWith("-OOM")) << command[0];
  }
  EXPECT_EQ(client.run({"EXISTS", "list", "zset", "hash", "k"}), 3);
  EXPECT_EQ(client.run({"XPENDING", "stream", "g"})[0], 0);
}

TEST_P(Hardness, UnderACapASnapshotThatDoesNotFitFails) {
  if (sanitized || GetParam() != "node") GTEST_SKIP() << "one store under the cap is enough";
  start(memory_cap);
  ASSERT_EQ(bystander->run({"SETRANGE", "large", "200000000", "x"}), 200'000'001);
  fill_store(*bystander);
  EXPECT_THAT(bystander->run({"SAVE"}).text, StartsWith("ERR cannot save"));
  EXPECT_EQ(bystander->run({"STRLEN", "large"}), 200'000'001);
}

}  // namespace
}  // namespace seawall::test
