#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/postgres.h"
#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

loadtest::Finished seawall(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), built("seawall"));
  return run_to_end({.command = std::move(arguments)});
}

std::string http_get(uint16_t port, const std::string& path) {
  Client client(port);
  client.send_bytes("GET " + path + " HTTP/1.0\r\n\r\n");
  return client.read_to_end();
}

TEST(GatewayProgram, EveryExampleIsValid) {
  size_t examples = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_folder() / "conf")) {
    if (entry.path().extension() != ".toml") continue;
    const auto checked = seawall({"check", entry.path()});
    EXPECT_EQ(checked.exit_code, 0) << checked.output;
    ++examples;
  }
  EXPECT_GE(examples, 2);
}

TEST(GatewayProgram, TheQuickstartServesItsShop) {
  const TempFolder folder;
  Database(folder / "shop.db").run(read_file(source_folder() / "conf/shop.sql"));
  std::string toml = read_file(source_folder() / "conf/quickstart.toml");
  toml.insert(toml.find("shop.db"), folder.path().string() + "/");
  const Server gateway = start_gateway(toml);
  Client client = gateway.connect();
  EXPECT_THAT(client.run({"get", "product:42"}).text, HasSubstr(R"("name":"Canvas anchor")"));
  EXPECT_EQ(client.run({"get", "product:999999"}), nil);
}

TEST(GatewayProgram, AMistakeIsNamedByCheckAndByRun) {
  const TempFolder folder;
  folder.write("broken.csv", "p:1,a,10\np:2,b,soon\n");
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"[backend]\nkin = 'x'", "f.toml:2: backend.kin"},
      {"[backend.options]\nmaxmemory = 'lots'", "f.toml:2: backend.options.maxmemory"},
      {"[backend.options]\n\nport = 1", "f.toml:3: backend.options.port"},
      {"[[rule]]\nmatch = 'p:*'\ndb = 16", "f.toml:1: rule.db"},
      {"[[rule]]\nmatch = 'p:*'\nwarm = { file = 'broken.csv' }", "broken.csv:2"}};
  for (const auto& [text, expected] : mistakes) {
    const std::string file = folder.write(
        "f.toml", fmt::format("{}\n[gateway]\nlisten = '127.0.0.1:{}'\n[admin]\nlisten = 'off'",
                              text, free_port()));
    for (const auto& finished : {seawall({"check", file}), seawall({file})}) {
      EXPECT_EQ(finished.exit_code, 1);
      EXPECT_THAT(finished.output, HasSubstr(expected));
    }
  }
}

TEST(GatewayProgram, ExplainsAKeyAndItself) {
  const auto explained =
      seawall({"explain", source_folder() / "conf/quickstart.toml", "product:7"});
  EXPECT_EQ(explained.exit_code, 0);
  EXPECT_THAT(explained.output, HasSubstr("read-through"));
  EXPECT_THAT(seawall({"--version"}).output, StartsWith("seawall "));
  EXPECT_THAT(seawall({"--help"}).output, HasSubstr("explain"));
}

TEST(GatewayProgram, TakesItsPasswordAndBackendOptions) {
  const Server gateway = start_gateway(
      "[gateway]\npassword = '${SECRET}'\n[backend.options]\nmaxmemory = '64mb'\ndatabases = 2",
      {"SECRET=open sesame"});
  Client client = gateway.connect();
  EXPECT_THAT(client.run({"get", "k"}).text, StartsWith("NOAUTH"));
  EXPECT_EQ(client.run({"auth", "open sesame"}), "OK");
  EXPECT_TRUE(client.run({"select", "2"}).is_error());
  EXPECT_THAT(gateway.process().output(), testing::Not(HasSubstr("sesame")));
}

TEST(GatewayProgram, StartsWithoutItsOriginAndRecovers) {
  Postgres postgres;
  postgres.run("CREATE TABLE product AS SELECT 1 AS id, 'one' AS body UNION SELECT 2, 'two'");
  postgres.stop();
  const uint16_t admin = free_port();
  const Server gateway = start_gateway(fmt::format(
      "[admin]\nlisten = '127.0.0.1:{}'\n[origin.shop]\nurl = '{}'\n[[rule]]\nmatch = 'p:*'\n"
      "origin = 'shop'\nrows = 'SELECT id, body FROM product'\nload = {{ ttl = '1m' }}\n"
      "filter = {{}}\nwarm = {{ ids = 'SELECT 2' }}",
      admin, postgres.url()));
  Client client = gateway.connect();
  EXPECT_THAT(client.run({"get", "p:1"}).str(), testing::MatchesRegex("-ERR .*origin shop.*"));
  EXPECT_THAT(http_get(admin, "/healthz"), StartsWith("HTTP/1.0 200"));
  EXPECT_THAT(http_get(admin, "/readyz"), StartsWith("HTTP/1.0 503"));
  EXPECT_THAT(http_get(admin, "/other"), StartsWith("HTTP/1.0 404"));

  postgres.start();
  ASSERT_TRUE(wait_until([&] { return http_get(admin, "/readyz").starts_with("HTTP/1.0 200"); }));
  EXPECT_EQ(client.run({"exists", "p:2"}), 1);
  EXPECT_EQ(client.run({"mget", "p:1", "p:3"}).str(), "[one, nil]");
}

TEST(GatewayProgram, SigtermEndsItCleanlyWhileReadsWaitAndWarmingRuns) {
  const TempFolder folder;
  const Server gateway = start_gateway(fmt::format(
      "[origin.shop]\nurl = 'sqlite:{}'\n[[rule]]\nmatch = 'p:*'\nmax_misses = 1\n[[rule]]\n"
      "match = 'w:*'\norigin = 'shop'\nrows = 'q'\nload = {{ ttl = '1m' }}\nwarm = {{ ids = 'q' }}",
      (folder / "missing.db").string()));
  std::vector<Client> clients;
  for (const char* key : {"p:1", "p:1", "p:2"})
    clients.emplace_back(gateway.port()).send({"get", key});
  EXPECT_EQ(gateway.connect().run({"ping"}), "PONG");
  EXPECT_EQ(gateway.process().stop(), 0) << gateway.process().output();
}

}  // namespace
}  // namespace seawall::test
