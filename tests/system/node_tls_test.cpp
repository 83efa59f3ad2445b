#include <gmock/gmock.h>

#include "tests/support/authority.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

class NodeTls : public testing::Test {
 protected:
  Words serving(uint16_t port, const Words& more = {}) {
    Words words = authority_.directives();
    words.insert(words.end(), {"--tls-port", std::to_string(port)});
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  static std::string cli(uint16_t port, const Authority& trusted, const Words& words) {
    Words command{"redis-cli", "--tls", "--cacert", trusted.file(), "-p", std::to_string(port)};
    command.insert(command.end(), words.begin(), words.end());
    return run_to_end({.command = command}).output;
  }

  Authority authority_;
  uint16_t port_ = free_port();
};

TEST_F(NodeTls, ClientsNeedACertificateByDefault) {
  const Server node = start_node(serving(port_));
  node.process().wait_for_port(port_);
  const auto app = authority_.issue();
  EXPECT_EQ(cli(port_, authority_, {"--cert", app.cert, "--key", app.key, "set", "k", "v"}),
            "OK\n");
  EXPECT_NE(cli(port_, authority_, {"get", "k"}), "v\n");
  EXPECT_EQ(node.connect().run({"config", "set", "tls-auth-clients", "optional"}), "OK");
  EXPECT_EQ(cli(port_, authority_, {"get", "k"}), "v\n");
}

TEST_F(NodeTls, ACertificateIsRenewedWhileItRunsAndABadOneChangesNothing) {
  const Server node = start_node(serving(port_, {"--tls-auth-clients", "no"}));
  Client admin = node.connect();
  EXPECT_THAT(admin.run({"config", "set", "tls-cert-file", "/no/such.crt"}).text,
              HasSubstr("/no/such.crt: No such file"));
  EXPECT_EQ(cli(port_, authority_, {"ping"}), "PONG\n");

  Authority next;
  const auto renewed = next.issue();
  EXPECT_EQ(
      admin.run({"config", "set", "tls-cert-file", renewed.cert, "tls-key-file", renewed.key}),
      "OK");
  EXPECT_EQ(cli(port_, next, {"ping"}), "PONG\n");
  EXPECT_THAT(cli(port_, authority_, {"ping"}), HasSubstr("verify failed"));
}

TEST_F(NodeTls, APlainClientOnTheTlsPortIsClosed) {
  const Server node = start_node(serving(port_));
  node.process().wait_for_port(port_);
  Client plain(port_);
  plain.send({"set", "k", "v"});
  EXPECT_THAT(plain.read_to_end(), Not(HasSubstr("OK")));
  EXPECT_EQ(node.connect().run({"get", "k"}), nil);
}

TEST_F(NodeTls, ReplicationRunsFromRedisThroughANodeToRedis) {
  const auto following = [](uint16_t port) {
    return Words{"--replicaof",       "127.0.0.1", std::to_string(port), "--masterauth", "pass",
                 "--tls-replication", "yes",       "--requirepass",      "pass"};
  };
  const auto logged_in = [](const Server& server) {
    Client client = server.connect();
    client.run({"auth", "pass"});
    return client;
  };
  const Server primary =
      start_redis(serving(port_, {"--requirepass", "pass", "--repl-diskless-sync-delay", "0"}));
  const std::string large(5'000'000, 'x');
  logged_in(primary).run({"set", "before", large});
  const uint16_t middle_port = free_port();
  const Server middle = start_node(serving(middle_port, following(port_)));
  const Server last = start_redis(serving(free_port(), following(middle_port)));

  ASSERT_TRUE(wait_until([&] { return logged_in(last).run({"strlen", "before"}) == 5'000'000; }));
  logged_in(primary).run({"set", "after", large});
  EXPECT_TRUE(wait_until([&] { return logged_in(last).run({"get", "after"}) == large; }));
  EXPECT_THAT(logged_in(primary).run({"info", "replication"}).text,
              HasSubstr("port=" + std::to_string(middle_port)));
}

TEST_F(NodeTls, AStartWithoutWhatItNeedsSaysSo) {
  const auto result = run_to_end(
      {.command = {built("seawall-node"), "--port", "0", "--tls-port", std::to_string(port_)}});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.output, HasSubstr("tls-cert-file"));
}

}  // namespace
}  // namespace seawall::test
