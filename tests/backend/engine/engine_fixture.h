#pragma once

#include <gtest/gtest.h>

#include "backend/engine/engine.h"
#include "tests/support/servers.h"

namespace seawall::backend {

/// An engine in this process, on two threads, whose clock the test can move.
class EngineTest : public testing::Test {
 protected:
  EngineTest() : client(start()) {}
  ~EngineTest() override { server.stop(); }

  test::Reply run(const test::Command& command) { return client.run(command); }
  test::Client connect() const { return test::Client(server.port()); }
  int64_t info(const std::string& field) {
    const std::string text = run({"info"}).text;
    return std::stoll(text.substr(text.find("\n" + field + ":") + field.size() + 2));
  }
  /// Runs `command` for each of `count` keys, whose name takes the place of its second word.
  void for_keys(const std::string& prefix, int count, test::Command command) {
    std::vector<test::Command> commands;
    for (int key = 0; key < count; ++key) {
      command[1] = prefix + std::to_string(key);
      commands.push_back(command);
    }
    client.pipeline(commands);
  }

  wire::Server server{2};
  Engine engine{server, Config{.save = {}}};
  test::Client client;

 private:
  uint16_t start() {
    EXPECT_TRUE(server.listen("127.0.0.1", 0).ok());
    server.start(engine);
    return server.port();
  }
};

}  // namespace seawall::backend
