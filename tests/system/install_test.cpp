// The programs as `cmake --install` leaves them, away from the checkout.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/servers.h"
#include "wire/text.h"
#include "wire/version.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;

class Installed : public testing::Test {
 protected:
  void SetUp() override { install(); }

  void install() {
    // Two installs at once would share the files that are filled in the build folder.
    const auto [exit_code, output] = run_to_end({{"flock", built("packaging"), "cmake", "--install",
                                                  built(""), "--prefix", prefix_.path()}});
    ASSERT_EQ(exit_code, 0) << output;
  }
  std::string program(const std::string& name) const { return prefix_ / ("bin/" + name); }

  const TempFolder prefix_;
};

TEST_F(Installed, EveryProgramHasHelpAndAVersion) {
  for (const std::string name : {"seawall", "seawall-node", "seawall-load"}) {
    const auto help = run_to_end({{program(name), "--help"}});
    EXPECT_EQ(help.exit_code, 0);
    EXPECT_THAT(wire::lower(help.output), HasSubstr("usage: " + name));
    EXPECT_EQ(run_to_end({{program(name), "--version"}}).output,
              fmt::format("{} {}\n", name, wire::seawall_version()));
  }
}

TEST_F(Installed, TheGatewayReadsThroughToSqlite) {
  const std::string shop = prefix_ / "shop.db";
  Database(shop).run(read_file(prefix_ / "share/doc/seawall/conf/shop.sql"));
  const Server gateway = loadtest::start_gateway({{program("seawall")}}, fmt::format(R"(
    [origin.shop]
    url = "sqlite:{}"
    [[rule]]
    match = "product:*"
    id = "integer"
    origin = "shop"
    rows = "SELECT id, name FROM product"
    load = {{ ttl = "10m" }})",
                                                                                     shop));
  EXPECT_TRUE(wait_until([&] {
    return gateway.connect().run({"GET", "product:42"}) == "Canvas anchor";
  }));
}

TEST_F(Installed, UnitsNameThePrefixAndTheOperatorsFilesStay) {
  const std::string file = prefix_ / "etc/seawall/seawall.toml";
  EXPECT_THAT(read_file(prefix_ / "lib/systemd/system/seawall.service"),
              HasSubstr(fmt::format("ExecStart={} {}\n", program("seawall"), file)));
  EXPECT_EQ(run_to_end({{program("seawall"), "check", file}}).exit_code, 0);
  prefix_.write("etc/seawall/seawall.toml", "# mine");
  install();
  EXPECT_EQ(read_file(file), "# mine");
}

TEST_F(Installed, TheNodesAndTheSentinelsFilesStart) {
  for (const auto& [file, option, role] : {std::tuple("node/node.conf", "--save", "master"),
                                           {"sentinel/sentinel.conf", "--sentinel", "sentinel"}}) {
    const uint16_t port = free_port();
    const Server server({{program("seawall-node"), prefix_ / "etc/seawall" / file, option, "--port",
                          std::to_string(port)}},
                        port, std::make_unique<TempFolder>());
    EXPECT_EQ(server.connect().run({"ROLE"})[0], role);
  }
}

TEST(JsonLogs, EveryLineOfTheGatewayAndTheNodeParses) {
  const Server gateway = start_gateway("[log]\nformat = 'json'\n");
  const Server node = start_node({"--log-format", "json"});
  node.connect().run({"EVAL", R"(redis.log(redis.LOG_WARNING, "a\"b\\\n\255c"))", "0"});
  const TempFolder folder;
  for (const Server* server : {&gateway, &node}) {
    server->connect().run({"PING"});
    ASSERT_EQ(server->process().stop(), 0);
    const auto [exit_code, output] =
        run_to_end({{"/usr/bin/python3", "-c", R"(
import datetime, json, sys
for line in map(json.loads, open(sys.argv[1], encoding="utf-8")):
    print(datetime.datetime.fromisoformat(line["time"]).tzinfo, line["level"], line["message"]))",
                     folder.write("log", server->process().output())}});
    EXPECT_EQ(exit_code, 0) << output;
    EXPECT_THAT(output, HasSubstr(" info "));
  }
}

}  // namespace
}  // namespace seawall::test
