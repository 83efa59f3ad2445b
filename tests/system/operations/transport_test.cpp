#include "tests/support/authority.h"
#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

class Transport : public OperationsTest {
 protected:
  /// redis-cli over TLS, trusting `authority`.
  loadtest::Launch cli(const Authority& authority, const Command& arguments) const {
    Command command{"redis-cli", "--tls", "--cacert", authority.file(), "-p", std::to_string(port)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return {command};
  }
  std::string ask(const Authority& authority, const Command& arguments) const {
    return run_to_end(cli(authority, arguments)).output;
  }
  static std::string showing(const Authority::Identity& own, const std::string& more = "") {
    return fmt::format("tls = {{ cert = '{}', key = '{}'{} }}\n", own.cert, own.key, more);
  }

  Authority trusted;
  Authority other;
};
INSTANTIATE_TEST_SUITE_P(On, Transport, one_backend(), backend_name);

TEST_P(Transport, ListensOnSeveralAddressesAndASocket) {
  const uint16_t second = free_port();
  listen = fmt::format("['unix:gateway.sock', '127.0.0.1:{}', {}]", second, listen);
  run("", "socket_mode = 0o600");
  connect().run({"set", "k", "v"});
  EXPECT_EQ(Client(second).run({"get", "k"}), "v");
  const std::string socket = folder / "gateway.sock";
  EXPECT_EQ(run_to_end({.command = {"redis-cli", "-s", socket, "get", "k"}}).output, "v\n");
  EXPECT_EQ(std::filesystem::status(socket).permissions(), std::filesystem::perms(0600));
}

TEST_P(Transport, ACertificateChangesWithoutDroppingAnyone) {
  run("", showing(trusted.issue()));
  EXPECT_EQ(ask(trusted, {"ping"}), "PONG\n");
  EXPECT_THAT(ask(other, {"ping"}), HasSubstr("verify failed"));
  Process waiting(cli(trusted, {"blpop", "queue", "0"}));
  ASSERT_TRUE(wait_until([&] {
    return ask(trusted, {"client", "list"}).find("blpop") != std::string::npos;
  }));

  write("", showing(other.issue()));
  EXPECT_EQ(ask(trusted, {"seawall", "reload"}), "OK\n");
  EXPECT_THAT(ask(trusted, {"ping"}), HasSubstr("verify failed"));
  EXPECT_EQ(ask(other, {"rpush", "queue", "job"}), "1\n");
  EXPECT_EQ(waiting.wait(), 0);
  EXPECT_EQ(waiting.output(), "queue\njob\n");
}

TEST_P(Transport, AClientMayHaveToShowACertificate) {
  run("", showing(trusted.issue(), fmt::format(", client_ca = '{}'", other.file())));
  const auto ping_as = [&](const Authority::Identity& own) {
    return ask(trusted, {"--cert", own.cert, "--key", own.key, "ping"});
  };
  EXPECT_EQ(ping_as(other.issue()), "PONG\n");
  EXPECT_NE(ping_as(trusted.issue()), "PONG\n");
  EXPECT_NE(ask(trusted, {"ping"}), "PONG\n");
}

TEST_P(Transport, TheBackendIsVerified) {
  const uint16_t secure = free_port();
  const auto own = trusted.issue("DNS:cache.example");
  const Server redis =
      start_redis({"--tls-port", std::to_string(secure), "--tls-cert-file", own.cert,
                   "--tls-key-file", own.key, "--tls-ca-cert-file", trusted.file()});
  const auto table = [&](const std::string& tls) {
    return fmt::format(
        "[backend]\nkind = 'standalone'\nnodes = ['127.0.0.1:{}']\ntimeout = '10s'\n"
        "tls = {{ cert = '{}', key = '{}', {} }}",
        secure, own.cert, own.key, tls);
  };
  const std::string right_name = "server_name = 'cache.example'";
  const std::string right_ca = fmt::format("ca = '{}'", trusted.file());
  for (const std::string& tls : {right_name, right_ca}) {
    gateway.reset();
    launch(table(tls));
    EXPECT_TRUE(logs("certificate")) << gateway->process().output();
    EXPECT_EQ(http("/readyz").status, 503);
  }
  ASSERT_EQ(reload(table(right_ca + ", " + right_name)), "OK");
  ASSERT_TRUE(readiness_becomes("ready\n"));
  EXPECT_EQ(connect().run({"set", "k", "v"}), "OK");
  EXPECT_EQ(redis.connect().run({"get", "k"}), "v");

  gateway.reset();
  run(table("verify = false"));
  EXPECT_EQ(connect().run({"get", "k"}), "v");
}

TEST_P(Transport, TheBackendMayBeASocketOrAName) {
  const Server redis = start_redis({"--unixsocket", folder / "redis.sock"});
  redis.connect().run({"set", "k", "v"});
  for (const std::string& node :
       {std::string("unix:redis.sock"), fmt::format("LOCALHOST:{}", redis.port())}) {
    gateway.reset();
    run(fmt::format("[backend]\nkind = 'standalone'\ntimeout = '10s'\nnodes = ['{}']", node));
    EXPECT_EQ(connect().run({"get", "k"}), "v");
  }
}

}  // namespace
}  // namespace seawall::test
