#include <gmock/gmock.h>

#include <thread>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr size_t megabyte = 1 << 20;

std::string repeated(const std::string& bytes, size_t times) {
  std::string all;
  while (times-- > 0) all += bytes;
  return all;
}

/// The connection layer, through each program that has it.
class Connection : public testing::TestWithParam<std::string> {
 protected:
  void expect_logged(const std::string& text) {
    EXPECT_TRUE(wait_until([&] {
      return server.process().output().find(text) != std::string::npos;
    })) << server.process().output();
  }

  Server server = GetParam() == "node" ? start_node() : start_gateway();
  Client client = server.connect();
};

INSTANTIATE_TEST_SUITE_P(On, Connection, testing::Values("node", "gateway"),
                         [](const auto& test) { return test.param; });

TEST_P(Connection, SpeaksBothProtocolsAndSurvivesMistakes) {
  EXPECT_EQ(client.run({"hello", "4"}), "-NOPROTO unsupported protocol version");
  EXPECT_EQ(client.run({"nosuch", "x"}),
            "-ERR unknown command 'nosuch', with args beginning with: 'x' ");
  EXPECT_EQ(client.run({"get"}), "-ERR wrong number of arguments for 'get' command");
  client.run({"hset", "h", "f", "v"});
  EXPECT_THAT(client.run({"hello", "3", "setname", "me"}).str(), HasSubstr("proto, 3"));
  EXPECT_EQ(client.run({"hgetall", "h"}).str(), "{f, v}");
  EXPECT_THAT(client.run({"client", "list"}).text, HasSubstr("name=me "));
  EXPECT_EQ(client.run({"reset"}), "RESET");
  EXPECT_EQ(client.run({"hgetall", "h"}).str(), "[f, v]");
  client.send_bytes("client reply skip\r\nincr n\r\nincr n\r\nQUIT\r\nincr n\r\n");
  EXPECT_EQ(client.read_to_end(), ":2\r\n+OK\r\n");
}

TEST_P(Connection, AMalformedFrameClosesThatConnectionAlone) {
  Client other = server.connect();
  other.send_bytes("ping\r\n*1\r\n$-5\r\nping\r\n");
  EXPECT_EQ(other.read_to_end(), "+PONG\r\n-ERR Protocol error: invalid bulk length\r\n");
  EXPECT_EQ(client.run({"ping"}), "PONG");
}

TEST_P(Connection, AnHttpRequestIsClosedBeforeItsBodyRuns) {
  Client browser = server.connect();
  browser.send_bytes("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nset k v\r\n");
  EXPECT_EQ(browser.read_to_end(), "");
  EXPECT_EQ(client.run({"get", "k"}), nil);
}

TEST_P(Connection, RequestsBeforeAHalfCloseAreAnswered) {
  client.run({"set", "k", std::string(megabyte, 'v')});
  client.send_bytes(repeated("get k\r\n", 60) + "*2\r\n$3\r\nget");
  client.half_close();
  EXPECT_EQ(client.read_to_end().size(), 60 * (megabyte + 12));
}

TEST_P(Connection, AReplyKeepsTheValueThatItReadThoughThatChangesBeforeItIsSent) {
  std::string value(megabyte, 'a');
  std::vector<Command> commands{{"set", "k", value}};
  for (int round = 0; round < 20; ++round) {
    commands.insert(commands.end(), {{"get", "k"}, {"setrange", "k", std::to_string(round), "b"}});
  }
  commands.insert(commands.end(),
                  {{"get", "k"}, {"set", "k", std::string(megabyte, 'c')}, {"del", "k"}});
  const std::vector<Reply> replies = client.pipeline(commands);
  for (size_t round = 0; round <= 20; value[round++] = 'b')
    EXPECT_TRUE(replies[1 + 2 * round] == value);
}

TEST_P(Connection, APipelineThatIsWrittenWholeBeforeReadingDoesNotDeadlock) {
  const std::string word(4000, 'w');
  client.send_bytes(repeated(loadtest::encode({"echo", word}), 20'000));
  for (int reply = 0; reply < 20'000; ++reply) ASSERT_EQ(client.read(), word);
}

TEST_P(Connection, APipelineOfSlowCommandsLetsOthersIn) {
  const std::string slow_count =
      "local start = redis.call('time') "
      "repeat local now = redis.call('time') "
      "until (now[1] - start[1]) * 1e6 + now[2] - start[2] > 20000 "
      "return redis.call('incr', 'n')";
  const std::string sha = client.run({"script", "load", slow_count}).text;
  // Connections are spread evenly, so one of these shares the pipeline's thread.
  std::vector<Client> others;
  while (others.size() < std::thread::hardware_concurrency()) others.push_back(server.connect());
  client.send_bytes(repeated(loadtest::encode({"evalsha", sha, "0"}), 5000));
  ASSERT_EQ(client.read(), 1);
  for (Client& other : others) other.send({"get", "n"});
  for (Client& other : others) EXPECT_LT(std::stoi(other.read().text), 500);
}

TEST_P(Connection, AClientThatNeverReadsIsPausedAndInTheEndClosed) {
  client.run({"set", "k", std::string(megabyte, 'v')});
  Client deaf = server.connect();
  deaf.send_bytes(repeated("get k\r\nincr ran\r\n", 500));
  ASSERT_TRUE(wait_until([&] { return std::stoi("0" + client.run({"get", "ran"}).text) >= 32; }));
  const std::string more = loadtest::encode({"echo", std::string(megabyte, 'w')});
  EXPECT_ANY_THROW(for (int sent = 0; sent < 200; ++sent) deaf.send_bytes(more));
  EXPECT_LT(std::stoi(client.run({"get", "ran"}).text), 64);
  expect_logged("without waiting for or reading the replies");
}

TEST_P(Connection, ASubscriberThatNeverReadsIsClosed) {
  Client deaf = server.connect();
  deaf.run({"subscribe", "c"});
  const std::string message(megabyte, 'm');
  EXPECT_TRUE(wait_until([&] { return client.run({"publish", "c", message}) == 0; }));
  expect_logged("closing client");
}

TEST_P(Connection, APasswordAndAnAclAreEnforced) {
  client.run({"acl", "setuser", "reader", "on", ">r", "+get", "~a*"});
  client.run({"config", "set", "requirepass", "pw"});
  Client other = server.connect();
  EXPECT_EQ(other.run({"get", "a"}), "-NOAUTH Authentication required.");
  EXPECT_THAT(other.run({"auth", "wrong"}).text, StartsWith("WRONGPASS"));
  EXPECT_EQ(other.pipeline({{"auth", "pw"}, {"set", "a", std::string(megabyte, 'v')}})[1], "OK");
  EXPECT_EQ(other.run({"auth", "reader", "r"}), "OK");
  EXPECT_THAT(other.run({"get", "b"}).text, StartsWith("NOPERM"));
  EXPECT_THAT(client.run({"acl", "log", "1"}).str(), HasSubstr("reason, key"));
  client.run({"acl", "deluser", "reader"});
  EXPECT_EQ(other.read_to_end(), "");
}

TEST_P(Connection, AFloodBeforeLoginIsCutOff) {
  client.run({"config", "set", "requirepass", "pw"});
  Client stranger = server.connect();
  const std::string flood = repeated("ping\r\n", 100'000);
  EXPECT_ANY_THROW(for (int sent = 0; sent < 100; ++sent) stranger.send_bytes(flood));
}

TEST_P(Connection, ClientsPastTheLimitAreToldSo) {
  client.run({"config", "set", "maxclients", "1"});
  EXPECT_EQ(server.connect().read_to_end(), "-ERR max number of clients reached\r\n");
}

TEST_P(Connection, TheLargestClientGoesWhenAllArePastMaxmemoryClients) {
  client.run({"config", "set", "maxmemory-clients", "1mb"});
  Client large = server.connect();
  large.send_bytes("*2\r\n$4\r\necho\r\n$9000000\r\n" + std::string(megabyte + 9, 'w'));
  expect_logged("maxmemory-clients");
  EXPECT_EQ(client.run({"ping"}), "PONG");
}

}  // namespace
}  // namespace seawall::test
