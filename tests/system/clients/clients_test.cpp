// Real clients, with their default settings, through the gateway. Each program beside this file
// takes a port, checks what it gets, and exits with 0.

#include <gmock/gmock.h>

#include "tests/support/servers.h"
#include "tests/system/backend_kinds.h"

namespace seawall::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class RealClients : public testing::TestWithParam<BackendKind> {
 protected:
  /// The output of a program that must succeed.
  static std::string run(const Command& command) {
    // `./dev test` installs the npm packages there.
    const std::string modules = "NODE_PATH=" + built("clients/node_modules");
    const auto [exit_code, output] =
        run_to_end({.command = command, .environment = {modules, "PYTHONDONTWRITEBYTECODE=1"}});
    EXPECT_EQ(exit_code, 0) << output;
    return output;
  }

  void run_program(Command interpreter, const std::string& file) {
    interpreter.push_back(source_folder() / "tests/system/clients" / file);
    interpreter.push_back(port_);
    run(interpreter);
    EXPECT_EQ(gateway_.connect().run({"GET", "finished"}), "yes");
  }

  std::string run_tool(const std::string& tool, Command arguments) {
    arguments.insert(arguments.begin(), {tool, "-h", "127.0.0.1", "-p", port_});
    return run(arguments);
  }

  std::unique_ptr<RemoteBackend> backend_ = start_backend(GetParam());
  Server gateway_ = start_gateway(backend_ ? backend_->toml() + "timeout = '10s'" : "");
  std::string port_ = std::to_string(gateway_.port());
};
INSTANTIATE_TEST_SUITE_P(On, RealClients, all_backends(), backend_name);

TEST_P(RealClients, RedisPy) { run_program({"/usr/bin/python3"}, "redis_py.py"); }
TEST_P(RealClients, Rq) {
  if (GetParam() == BackendKind::cluster) GTEST_SKIP() << "its transactions cross slots";
  run_program({"/usr/bin/python3"}, "rq_jobs.py");
}
TEST_P(RealClients, RedisRb) { run_program({"ruby"}, "redis_rb.rb"); }
TEST_P(RealClients, PhpRedis) { run_program({"php"}, "phpredis.php"); }
TEST_P(RealClients, IoRedis) { run_program({"node"}, "ioredis.js"); }
TEST_P(RealClients, NodeRedis) { run_program({"node"}, "node_redis.js"); }
TEST_P(RealClients, BullMq) { run_program({"node"}, "bullmq_jobs.js"); }

TEST_P(RealClients, RedisCli) {
  std::string requests = loadtest::encode({"RPUSH", "list", "a", "b", "c"});
  for (int key = 0; key < 1000; ++key) {
    requests += loadtest::encode({"SET", "key:" + std::to_string(key), std::string(key, 'x')});
  }
  const TempFolder folder;
  EXPECT_THAT(run({"sh", "-c", R"(redis-cli -h 127.0.0.1 -p "$0" --pipe <"$1")", port_,
                   folder.write("requests", requests)}),
              HasSubstr("errors: 0, replies: 1001"));

  const std::string keys = run_tool("redis-cli", {"--scan", "--pattern", "key:*"});
  EXPECT_EQ(std::count(keys.begin(), keys.end(), '\n'), 1000);
  const std::string biggest = run_tool("redis-cli", {"--bigkeys"});
  EXPECT_THAT(biggest, HasSubstr(R"("key:999"' has 999 bytes)"));
  EXPECT_THAT(biggest, HasSubstr(R"("list"' has 3 items)"));
}

TEST_P(RealClients, RedisBenchmark) {
  const std::string report =
      run_tool("redis-benchmark", {"-n", "400", "-c", "4", "-P", "4", "--csv"});
  EXPECT_THAT(report, HasSubstr("MSET (10 keys)"));
  EXPECT_THAT(report, Not(HasSubstr("WARNING")));
  EXPECT_GE(std::stoi(gateway_.connect().run({"GET", "counter:__rand_int__"}).text), 400);
}

}  // namespace
}  // namespace seawall::test
