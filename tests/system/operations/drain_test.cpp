#include <thread>

#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

class Drain : public OperationsTest {
 protected:
  void begin() {
    gateway->process().signal(SIGTERM);
    ASSERT_TRUE(logs("Draining"));
  }
};
INSTANTIATE_TEST_SUITE_P(On, Drain, both_upstreams(), backend_name);

TEST_P(Drain, StopsAcceptingAndLetsFillsAndTransactionsEnd) {
  run(rule_on("p:*", "max_wait = '10m'\nlease_ttl = '10m'"), "drain_timeout = '10m'");
  Client idle = connect();
  Client blocked = connect();
  blocked.send({"blpop", "queue", "0"});
  Client writer = connect();
  std::vector<Client> readers = hold_readers("p:1", 20);
  writer.pipeline({{"multi"}, {"set", "p:1", "v"}});
  begin();
  EXPECT_THROW(connect(), std::exception);
  EXPECT_EQ(http("/readyz").body, "not ready: draining\n");
  EXPECT_EQ(http("/healthz").status, 200);

  EXPECT_EQ(writer.run({"exec"}).str(), "[OK]");
  int filled = 0;
  for (Client& reader : readers) filled += reader.read() == "v";
  EXPECT_GE(filled, 10);
  EXPECT_EQ(idle.read_to_end(), "");
  EXPECT_EQ(blocked.read_to_end(), "");
  EXPECT_EQ(gateway->process().wait(), 0);
}

TEST_P(Drain, AnswersAllOfAPipelineThatItHasReceived) {
  run("", "drain_timeout = '10m'\nrate_limit = 1000");
  Client client = connect();
  std::string pipeline;
  for (int count = 0; count < 1500; ++count) pipeline += loadtest::encode({"incr", "n"});
  client.send_bytes(pipeline);
  EXPECT_EQ(client.read(), 1);
  begin();
  for (int count = 2; count <= 1500; ++count) ASSERT_EQ(client.read(), count);
  EXPECT_EQ(gateway->process().wait(), 0);
}

TEST_P(Drain, ASlowReaderThatGoesOnSendingLosesNoReply) {
  run("", "drain_timeout = '10m'");
  Client client = connect();
  const std::string large(1 << 20, 'x');
  client.run({"set", "large", large});
  client.send_bytes(loadtest::encode({"get", "large"}) + loadtest::encode({"incr", "n"}));
  begin();
  // Time to hand the replies to the kernel and close. The outcome is the same if it has not.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  client.send({"ping"});
  EXPECT_TRUE(client.read() == large);
  EXPECT_EQ(client.read(), 1);
  EXPECT_EQ(gateway->process().wait(), 0);
}

TEST_P(Drain, EndsInTimeThoughNoFillComesAndAClientDoesNotRead) {
  run(rule_on("p:*", "max_wait = '10m'\nlease_ttl = '10m'"),
      fmt::format("drain_timeout = '{}s'", 4 * slowdown));
  Client deaf = connect();
  deaf.run({"set", "large", std::string(1 << 20, 'x')});
  for (int count = 0; count < 24; ++count) deaf.send({"get", "large"});
  std::vector<Client> readers = hold_readers("p:1", 100);
  begin();
  for (Client& reader : readers) EXPECT_EQ(reader.read(), nil);
  EXPECT_EQ(gateway->process().wait(), 0);
}

using EmbeddedDrain = Drain;
INSTANTIATE_TEST_SUITE_P(On, EmbeddedDrain, one_backend(), backend_name);

TEST_P(EmbeddedDrain, SavesOrElseGoesOn) {
  std::filesystem::create_directory(folder / "data");
  run("[backend.options]\ndir = 'data'\nsave = '3600 1'");
  connect().run({"set", "k", "v"});
  std::filesystem::create_directories(folder / "data/dump.rdb/in-the-way");
  begin();
  ASSERT_TRUE(logs("goes on"));
  ASSERT_TRUE(readiness_becomes("ready\n"));
  EXPECT_THAT(connect().run({"shutdown"}).str(), StartsWith("-ERR"));

  std::filesystem::remove_all(folder / "data/dump.rdb");
  EXPECT_EQ(gateway->process().stop(), 0);
  gateway->restart();
  EXPECT_EQ(connect().run({"get", "k"}), "v");
}

}  // namespace
}  // namespace seawall::test
