#include "tests/support/servers.h"

namespace seawall::test {
namespace {

Server start(const std::string& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program);
  return loadtest::start_redis_like({.command = std::move(arguments)});
}

}  // namespace

std::string built(const std::string& program) { return SEAWALL_BUILD_FOLDER "/" + program; }

std::filesystem::path source_folder() { return SEAWALL_SOURCE_FOLDER; }

Server start_gateway(const std::string& toml, std::vector<std::string> environment) {
  return loadtest::start_gateway(
      {.command = {built("seawall")}, .environment = std::move(environment)}, toml);
}

Server start_node(std::vector<std::string> arguments) {
  const char* other_build = std::getenv("SEAWALL_TEST_NODE");
  return start(other_build ? other_build : built("seawall-node"), std::move(arguments));
}

Server start_redis(std::vector<std::string> arguments) {
  return start("redis-server", std::move(arguments));
}

}  // namespace seawall::test
