// Nodes die, freeze and trade slots under load.

#include <atomic>
#include <thread>

#include "tests/system/remote_fixture.h"

namespace seawall::test {
namespace {

using std::to_string;

/// Pipelines INCR and GET of one key until it is stopped, and checks their order.
class Counting {
 public:
  Counting(const Server& gateway, std::string key)
      : key_(std::move(key)), thread_([this, &gateway](const std::stop_token& stop) {
          for (Client client = gateway.connect(); !stop.stop_requested();) round(client);
        }) {}

  [[nodiscard]] bool goes_on() {
    return wait_until([this, wanted = confirmed + 100] { return confirmed >= wanted; });
  }
  void stop() { thread_ = {}; }

  std::atomic<int> confirmed = 0;
  std::atomic<int> failed_writes = 0;
  std::atomic<int> failed_reads = 0;
  /// Replies that are not one more than, or equal to, the one before.
  std::atomic<int> jumps = 0;

 private:
  void round(Client& client) {
    std::vector<Command> commands;
    for (int pair = 0; pair < 4; ++pair)
      commands.insert(commands.end(), {{"incr", key_}, {"get", key_}});
    bool write = false;
    for (const Reply& reply : client.pipeline(commands)) {
      write = !write;
      if (reply.is_error()) {
        ++(write ? failed_writes : failed_reads);
        continue;
      }
      const int64_t value = write ? reply.integer : std::atoll(reply.text.c_str());
      jumps += value != std::exchange(last_, value) + write;
      confirmed += write;
    }
    std::this_thread::sleep_for(200us);
  }

  std::string key_;
  int64_t last_ = 0;
  std::jthread thread_;
};

class Failover : public RemoteTest {
 protected:
  void survive(int signal) {
    start("timeout = '15s'\n", 1);
    Client listener = connect();
    listener.run({"subscribe", "news"});
    Counting counting(*gateway, "b");
    ASSERT_TRUE(counting.goes_on());
    ASSERT_TRUE(wait_until([&] { return figure(replica(), "db0:keys=") == 1; }));
    ASSERT_TRUE(wait_until([&] { return says(primary(), {"info"}, "state=online"); }));
    connect().run({"wait", "1", "0"});
    std::this_thread::sleep_for(600ms);

    primary().process().signal(signal);
    if (GetParam() == BackendKind::standalone) replica().connect().run({"replicaof", "no", "one"});
    ASSERT_TRUE(wait_until([&] { return says(replica(), {"role"}, "master"); }));
    ASSERT_TRUE(counting.goes_on());
    counting.stop();
    EXPECT_LE(counting.failed_writes, 4);
    EXPECT_EQ(counting.failed_reads, 0);
    EXPECT_LE(std::stoi(replica().connect().run({"get", "b"}).text),
              counting.confirmed + counting.failed_writes);
    EXPECT_TRUE(wait_until([&] { return connect().run({"publish", "news", "x"}) == 1; }));
    EXPECT_EQ(listener.read().str(), "[message, news, x]");
  }
};
INSTANTIATE_TEST_SUITE_P(On, Failover, remote_backends(), backend_name);

TEST_P(Failover, ThePrimaryIsKilled) { survive(SIGKILL); }
TEST_P(Failover, ThePrimaryIsFrozen) { survive(SIGSTOP); }

class Standalone : public RemoteTest {};
INSTANTIATE_TEST_SUITE_P(On, Standalone, testing::Values(BackendKind::standalone), backend_name);

TEST_P(Standalone, StartsWhileTheBackendIsDownAndRecovers) {
  backend = start_backend(GetParam());
  primary().process().stop(SIGKILL);
  open_gateway("timeout = '300ms'\n");
  Client client = connect();
  for (const Reply& reply :
       client.pipeline({{"incr", "k"}, {"get", "k"}, {"blpop", "q", "0"}, {"subscribe", "a"}})) {
    EXPECT_THAT(reply.str(), StartsWith("-ERR backend unavailable"));
  }
  open_gateway("timeout = '15s'\n");
  Client patient = connect();
  patient.send({"incr", "k"});
  primary().restart();
  EXPECT_EQ(patient.read(), 1);
}

TEST_P(Standalone, AWriteToAFrozenNodeIsNotSentAgain) {
  start("timeout = '500ms'\n");
  Client client = connect();
  ASSERT_TRUE(wait_until([&] { return client.run({"set", "k", "0"}) == "OK"; }));
  primary().process().signal(SIGSTOP);
  EXPECT_THAT(client.run({"incr", "k"}).str(), HasSubstr("may or may not"));
  EXPECT_THAT(client.run({"incr", "k"}).str(), HasSubstr("unavailable"));
  primary().process().signal(SIGCONT);
  EXPECT_TRUE(wait_until([&] { return client.run({"get", "k"}) == "1"; }));
}

TEST_P(Standalone, APlannedSwitchLosesNoWrite) {
  start("timeout = '15s'\n", 1);
  Counting counting(*gateway, "b");
  ASSERT_TRUE(counting.goes_on());
  std::this_thread::sleep_for(600ms);
  ASSERT_TRUE(wait_until([&] { return primary().connect().run({"failover"}) == "OK"; }));
  ASSERT_TRUE(wait_until([&] { return says(replica(), {"role"}, "master"); }));
  ASSERT_TRUE(counting.goes_on());
  counting.stop();
  EXPECT_EQ(counting.failed_writes + counting.failed_reads + counting.jumps, 0);
}

TEST_P(Standalone, AWatchThatWasLostFailsItsTransaction) {
  start();
  Client client = connect();
  client.run({"watch", "k"});
  primary().connect().run({"client", "kill", "type", "normal"});
  ASSERT_EQ(client.run({"get", "k"}), nil);
  EXPECT_EQ(replies(client, {{"multi"}, {"set", "k", "1"}, {"exec"}, {"get", "k"}}),
            "OK QUEUED nil nil");
}

class Cluster : public RemoteTest {};
INSTANTIATE_TEST_SUITE_P(On, Cluster, testing::Values(BackendKind::cluster), backend_name);

TEST_P(Cluster, ASlotMovesToANewShardUnderLoad) {
  start();
  Client client = connect();
  const std::string sha = client.run({"script", "load", "return 1"}).text;
  client.run({"mset", "{b}1", "1", "{b}2", "2"});
  Counting counting(*gateway, "b");
  ASSERT_TRUE(counting.goes_on());

  Server& added = backend->add_cluster_node();
  Client from = primary().connect();
  Client to = added.connect();
  const std::string slot = to_string(from.run({"cluster", "keyslot", "b"}).integer);
  const std::string new_id = to.run({"cluster", "myid"}).text;
  ASSERT_EQ(to.run({"cluster", "setslot", slot, "importing", from.run({"cluster", "myid"}).text}),
            "OK");
  ASSERT_EQ(from.run({"cluster", "setslot", slot, "migrating", new_id}), "OK");
  const auto migrate = [&](const std::string& key) {
    ASSERT_EQ(from.run({"migrate", "127.0.0.1", to_string(added.port()), key, "0", "5000"}), "OK");
  };
  migrate("b");
  migrate("{b}1");
  ASSERT_TRUE(counting.goes_on());
  EXPECT_EQ(client.pipeline({{"multi"}, {"get", "{b}1"}, {"exec"}})[2].str(), "[1]");
  // Its keys are on both nodes, so it waits, and the write behind it must too.
  client.send({"mget", "{b}1", "{b}2"});
  client.send({"set", "{b}2", "later"});
  EXPECT_FALSE(client.hears_within(100ms));
  migrate("{b}2");
  for (Client* node : {&to, &from}) node->run({"cluster", "setslot", slot, "node", new_id});
  EXPECT_EQ(client.read().str(), "[1, 2]");
  EXPECT_EQ(client.read(), "OK");
  ASSERT_TRUE(counting.goes_on());
  counting.stop();

  EXPECT_EQ(counting.failed_writes + counting.failed_reads + counting.jumps, 0);
  EXPECT_EQ(to.run({"get", "b"}), to_string(counting.confirmed));
  EXPECT_THAT(client.run({"evalsha", sha, "1", "b"}).str(), StartsWith("-NOSCRIPT"));
  EXPECT_TRUE(wait_until([&] { return client.run({"dbsize"}) == 3; }));
}

TEST_P(Cluster, AReplyDoesNotWaitForAFrozenShardLaterInItsBatch) {
  start("timeout = '1h'\n");
  Client client = connect();
  ASSERT_EQ(client.run({"mset", "a", "1", "b", "2"}), "OK");
  primary().process().signal(SIGSTOP);
  client.send_bytes(loadtest::encode({"get", "a"}) + loadtest::encode({"get", "b"}));
  EXPECT_EQ(client.read(), "1");
  primary().process().signal(SIGCONT);
  EXPECT_EQ(client.read(), "2");
}

TEST_P(Cluster, AShardInTroubleFailsOnlyItsOwnKeys) {
  start("timeout = '700ms'\n");
  Client client = connect();
  ASSERT_TRUE(wait_until([&] {
    return client.run({"mset", "a", "1", "b", "2", "c", "3"}) == "OK";
  }));
  primary().process().signal(SIGSTOP);
  for (int round = 0; round < 2; ++round) {
    const auto answers = client.pipeline({{"get", "a"}, {"get", "b"}, {"mget", "c", "a"}});
    EXPECT_EQ(answers[0], "1");
    EXPECT_TRUE(answers[1].is_error());
    EXPECT_EQ(answers[2].str(), "[3, 1]");
  }
  EXPECT_EQ(client.run({"publish", "news", "x"}), 0);
}

}  // namespace
}  // namespace seawall::test
