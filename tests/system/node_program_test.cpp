#include <gmock/gmock.h>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using testing::HasSubstr;

TEST(NodeProgram, StartsFromDebiansOwnFile) {
  const std::string debian = read_file("/etc/redis/redis.conf");
  if (debian.empty()) GTEST_SKIP() << "only root may read /etc/redis/redis.conf";
  auto folder = std::make_unique<TempFolder>();
  const uint16_t port = free_port();
  loadtest::Launch launch{.command = {built("seawall-node"), folder->write("redis.conf", debian),
                                      "--port", std::to_string(port), "--daemonize", "no", "--dir",
                                      folder->path(), "--logfile", "node.log", "--pidfile",
                                      "node.pid"}};
  const Server node(std::move(launch), port, std::move(folder));
  EXPECT_EQ(node.connect().run({"config", "get", "bind"}).str(), "[bind, 127.0.0.1 -::1]");
  EXPECT_EQ(read_file(node.folder() / "node.pid"), std::to_string(node.process().pid()) + "\n");
  EXPECT_EQ(node.process().stop(), 0);
  EXPECT_THAT(read_file(node.folder() / "node.log"), HasSubstr("are ignored: activerehashing"));
  EXPECT_FALSE(std::filesystem::exists(node.folder() / "node.pid"));
}

TEST(NodeProgram, RefusesWhatItDoesNotKnow) {
  const auto finished =
      run_to_end({.command = {built("seawall-node"), "--port", "0", "--prot", "1"}});
  EXPECT_EQ(finished.exit_code, 1);
  EXPECT_THAT(finished.output, HasSubstr("unknown directive \"prot\""));
}

TEST(NodeProgram, TurnsHugePagesOffWhenAsked) {
  const Server node = start_node({"--disable-thp", "yes"});
  const std::string status = "/proc/" + std::to_string(node.process().pid()) + "/status";
  if (read_file(status).find("THP_enabled") == std::string::npos) GTEST_SKIP() << "Linux 5 tells";
  EXPECT_THAT(read_file(status), HasSubstr("THP_enabled:\t0"));
}

TEST(NodeProgram, ServesAUnixSocketAndShutsDownOnRequest) {
  const TempFolder folder;
  const std::string socket = folder / "node.sock";
  const Server node = start_node({"--unixsocket", socket});
  node.connect().run({"set", "k", "v"});
  EXPECT_EQ(run_to_end({.command = {"redis-cli", "-s", socket, "get", "k"}}).output, "v\n");
  node.connect().send({"shutdown", "nosave"});
  EXPECT_EQ(node.process().wait(), 0);
  EXPECT_FALSE(std::filesystem::exists(socket));
}

TEST(NodeProgram, DangerousThingsAreOffByDefault) {
  const Server node = start_node();
  Client client = node.connect();
  EXPECT_THAT(client.run({"debug", "sleep", "0"}).text, HasSubstr("not allowed"));
  EXPECT_THAT(client.run({"config", "set", "dir", "/"}).text, HasSubstr("protected config"));
}

TEST(NodeProgram, ConfigSetChangesAllOrNothing) {
  const Server node = start_node();
  const Server occupant = start_node();
  Client client = node.connect();
  EXPECT_TRUE(client.run({"config", "set", "hz", "20", "port", std::to_string(occupant.port())})
                  .is_error());
  EXPECT_EQ(node.connect().run({"config", "get", "hz"}).str(), "[hz, 10]");
  const uint16_t port = free_port();
  EXPECT_EQ(client.run({"config", "set", "port", std::to_string(port)}), "OK");
  EXPECT_EQ(Client(port).run({"ping"}), "PONG");
}

TEST(NodeProgram, UsersSurviveInTheirFile) {
  const TempFolder folder;
  Server node = start_node({"--aclfile", folder.write("users.acl", "")});
  node.connect().pipeline(
      {{"acl", "setuser", "app", "on", ">pw", "+get", "~*", "(~f(x) +set)"}, {"acl", "save"}});
  node.restart();
  EXPECT_EQ(node.connect().run({"auth", "app", "pw"}), "OK");
  folder.write("users.acl", "user other on\nuser app +nosuch\n");
  EXPECT_THAT(node.connect().run({"acl", "load"}).text, HasSubstr("users.acl:2:"));
  EXPECT_EQ(node.connect().run({"acl", "users"}).str(), "[app, default]");
}

// Cluster clients and ACL tools take keys and categories from COMMAND.
TEST(NodeProgram, DescribesItsCommandsAsRedisDoes) {
  const Server node = start_node();
  const Server redis = start_redis();
  Client real = redis.connect();
  size_t compared = 0;
  for (const auto& row : node.connect().run({"command"}).items) {
    const Reply ours{row};
    const Reply theirs = real.run({"command", "info", ours[0].text})[0];
    if (theirs == nil) continue;
    for (size_t field = 1; field <= 6; ++field) {
      EXPECT_EQ(ours[field].str(), theirs[field].str()) << ours[0];
    }
    ++compared;
  }
  EXPECT_GT(compared, 220);
}

}  // namespace
}  // namespace seawall::test
