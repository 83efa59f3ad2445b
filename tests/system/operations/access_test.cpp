#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

const std::string with_users = "aclfile = 'users.acl'\n";

class Users : public OperationsTest {
 protected:
  Client log_in(const std::string& name, const std::string& password) const {
    Client client = connect();
    EXPECT_EQ(client.run({"auth", name, password}), "OK");
    return client;
  }
};
INSTANTIATE_TEST_SUITE_P(On, Users, all_backends(), backend_name);

TEST_P(Users, ComeFromAFileAndChangeWithAReload) {
  const std::string others = "user default off\r\nuser ops on >root +@all ~* &*\r\n";
  folder.write("users.acl", "\xef\xbb\xbf# who may\r\n" + others +
                                "user app on >one ~p:* +get\r\nuser old on >x +ping\r\n"
                                "user fan on >y &news +subscribe\r\n");
  run(rule_on("?:*") + shop(10) + "load = { ttl = '1h' }", with_users);
  EXPECT_THAT(connect().run({"get", "p:1"}).text, StartsWith("NOAUTH"));
  Client ops = log_in("ops", "root");
  Client app = log_in("app", "one");
  Client old = log_in("old", "x");
  Client fan = log_in("fan", "y");
  fan.run({"subscribe", "news"});
  EXPECT_EQ(app.run({"get", "p:1"}), "body 1");
  EXPECT_THAT(app.run({"get", "q:2"}).text, StartsWith("NOPERM"));
  EXPECT_THAT(app.run({"seawall", "reload"}).text, StartsWith("NOPERM"));
  EXPECT_EQ(ops.run({"exists", "q:2"}), 0);

  folder.write("users.acl", others + "user app on >two ~q:* +get\nuser fan on >y +subscribe\n");
  ASSERT_EQ(ops.run({"seawall", "reload"}), "OK");
  EXPECT_EQ(app.run({"get", "q:2"}), "body 2");
  EXPECT_THAT(app.run({"get", "p:1"}).text, StartsWith("NOPERM"));
  EXPECT_THAT(connect().run({"auth", "app", "one"}).text, StartsWith("WRONGPASS"));
  EXPECT_EQ(old.read_to_end(), "");
  EXPECT_EQ(fan.read_to_end(), "");
}

using Access = Users;
INSTANTIATE_TEST_SUITE_P(On, Access, both_upstreams(), backend_name);

TEST_P(Access, APasswordChangesWithoutDroppingAnyone) {
  run("", "password = 'first'");
  Client client = log_in("default", "first");
  write("", "password = 'second'");
  ASSERT_EQ(client.run({"seawall", "reload"}), "OK");
  EXPECT_EQ(client.run({"ping"}), "PONG");
  EXPECT_THAT(connect().run({"auth", "first"}).text, StartsWith("WRONGPASS"));
  log_in("default", "second");
}

TEST_P(Access, ARateLimitDelaysOneUserOnAllItsConnections) {
  folder.write("users.acl", "user batch on >b ~* +@all\n");
  run("", with_users + "rate_limit = { batch = 1 }");
  Client first = log_in("batch", "b");
  Client second = log_in("batch", "b");
  for (int count = 0; count < 1000; ++count) (count % 2 ? first : second).send({"incr", "n"});
  ASSERT_TRUE(wait_until([&] { return metric(R"(delayed_requests_total{user="batch"})") >= 2; }));
  Client other = connect();
  for (int count = 0; count < 1000; ++count) ASSERT_EQ(other.run({"ping"}), "PONG");
  EXPECT_LT(other.run({"incrby", "n", "0"}).integer, 200);

  ASSERT_EQ(reload("", with_users), "OK");
  for (int count = 0; count < 1000; ++count)
    ASSERT_GT((count % 2 ? first : second).read().integer, 0);
  EXPECT_EQ(other.run({"get", "n"}), "1000");
}

TEST_P(Access, ClientsThatHangUpGiveTheirTurnsBack) {
  run("", "rate_limit = 1");
  std::vector<Client> impatient;
  for (int count = 0; count < 100; ++count) impatient.emplace_back(port).send({"incr", "n"});
  const auto delayed = [&] { return metric(R"(delayed_requests_total{user="default"})"); };
  ASSERT_TRUE(wait_until([&] { return delayed() >= 80; }));
  Client patient = connect();
  patient.send({"ping"});
  impatient.clear();
  EXPECT_EQ(patient.read(), "PONG");
}

TEST_P(Access, AClientThatOnlyEndsItsInputIsAnsweredInFullUnderARateLimit) {
  run("", "rate_limit = 2");
  Client client = connect();
  for (int count = 0; count < 4; ++count) client.send({"incr", "n"});
  client.half_close();
  EXPECT_EQ(client.read_to_end(), ":1\r\n:2\r\n:3\r\n:4\r\n");
}

using Secrets = Users;
INSTANTIATE_TEST_SUITE_P(On, Secrets, one_backend(), backend_name);

TEST_P(Secrets, AreShownNowhere) {
  const Server redis = start_redis({"--requirepass", "hush-backend"});
  const uint16_t nobody = free_port();
  folder.write("users.acl", "user app on >hush-user ~* +@all\n");
  std::string tables = fmt::format(
      "[log]\nlevel = 'debug'\nformat = 'json'\n[backend]\nkind = 'standalone'\n"
      "nodes = ['127.0.0.1:{}']\npassword = 'hush-backend'\ntimeout = '10s'\n",
      redis.port());
  const std::vector<std::pair<std::string, std::string>> origins{
      {"postgresql", "/shop"}, {"mysql", "/shop"}, {"https", "/{id}?token=hush-token"}};
  for (const auto& [scheme, path] : origins) {
    tables +=
        fmt::format("[origin.{0}]\nurl = '{0}://app:hush-origin@127.0.0.1:{1}{2}'\n", scheme,
                    nobody, path) +
        rule_on(scheme + ":*", fmt::format("origin = '{}'\nload = {{ ttl = '1m' }}\n{}", scheme,
                                           scheme == "https" ? "" : "rows = 'SELECT 1, 2'"));
  }
  run(tables, with_users + "password = 'hush-gateway'");
  Client client = log_in("app", "hush-user");
  std::string shown = connect().run({"auth", "hush-wrong"}).str();
  for (const auto& origin : origins) {
    const Reply failure = client.run({"get", origin.first + ":1"});
    EXPECT_THAT(failure.str(), HasSubstr("origin " + origin.first));
    shown += failure.str() + client.run({"seawall", "explain", origin.first + ":1"}).str();
  }
  write(tables + "[origin.bad]\nurl = 'mysql://app:hush@bad@h/'", "listen2 = 'hush'");
  for (const Command& command : std::vector<Command>{{"seawall", "reload"},
                                                     {"info", "everything"},
                                                     {"config", "get", "*"},
                                                     {"acl", "list"},
                                                     {"acl", "log"},
                                                     {"client", "list"},
                                                     {"seawall", "stats"}}) {
    shown += client.run(command).str();
  }
  for (const char* path : {"/metrics", "/api/status", "/api/explain?key=https:1"}) {
    const HttpReply reply = http(path, "Authorization: Bearer hush-gateway\r\n");
    EXPECT_EQ(reply.status, 200);
    shown += reply.body;
  }
  ASSERT_TRUE(logs("Not reloaded"));
  EXPECT_THAT(gateway->process().output(), StartsWith(R"({"time":)"));
  EXPECT_THAT(shown + gateway->process().output(), Not(HasSubstr("hush")));
}

TEST_P(Secrets, OfTheEmbeddedBackendAreNotShown) {
  run("[backend.options]\nmasterauth = 'hush'\ntls-key-file-pass = 'hush'");
  EXPECT_THAT(connect().run({"config", "get", "*"}).str(),
              testing::AllOf(HasSubstr("masterauth"), Not(HasSubstr("hush"))));
}

TEST_P(Secrets, UsersThatCannotDoTheirJobAreRefused) {
  const auto verdict = [&](const std::string& users, const std::string& settings = "") {
    folder.write("users.acl", users);
    write("", with_users + settings);
    return run_to_end({.command = {built("seawall"), "check", folder / "seawall.toml"}}).output;
  };
  listen = "'0.0.0.0:7379'";
  EXPECT_THAT(verdict("user app on >pw +@all"), HasSubstr("user default off"));
  EXPECT_THAT(verdict("user app on >pw +@all\nuser default off"), HasSubstr("is valid"));
  EXPECT_THAT(verdict("user default on nopass", "password = 'x'"),
              HasSubstr("keep one of the two"));
  EXPECT_THAT(verdict("user default off", "rate_limit.ap = 1"), HasSubstr(R"(has no user "ap")"));
}

}  // namespace
}  // namespace seawall::test
