// Scripts beside other clients, on one thread and on several.

#include <gmock/gmock.h>

#include <thread>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

using ::testing::StartsWith;

class ScriptThreads : public testing::TestWithParam<int> {
 protected:
  /// Returns once the server answers BUSY.
  void start_busy(const Command& command) {
    runner_.send(command);
    ASSERT_TRUE(wait_until([this] { return other_.run({"PING"}).text.starts_with("BUSY"); }));
  }

  Server node_ =
      start_node({"--io-threads", std::to_string(GetParam()), "--busy-reply-threshold", "5"});
  Client runner_ = node_.connect();
  Client other_ = node_.connect();
};

INSTANTIATE_TEST_SUITE_P(Threads, ScriptThreads, testing::Values(1, 4));

TEST_P(ScriptThreads, NoLoopOutlivesScriptKill) {
  for (
      const char* source :
      {"while true do end", "while true do pcall(function() while true do end end) end",
       "local function spin() while true do end end while true do xpcall(spin, spin) end",
       "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
       R"lua(local function f(n) if n > 0 then for i = 1, 9 do coroutine.resume(coroutine.create(f),
        n - 1) end end end f(40))lua"}) {
    start_busy({"EVAL", source, "0"});
    runner_.send({"PING"});
    EXPECT_THAT(other_.run({"FUNCTION", "KILL"}).text, StartsWith("BUSY"));
    EXPECT_EQ(node_.connect().run({"SCRIPT", "KILL"}), "OK");
    EXPECT_THAT(runner_.read().text, StartsWith("ERR Script killed by user")) << source;
    EXPECT_EQ(runner_.read(), "PONG");
    EXPECT_THAT(other_.run({"SCRIPT", "KILL"}).text, StartsWith("NOTBUSY"));
  }
}

TEST_P(ScriptThreads, EveryThreadAnswersWhileAFunctionIsBusy) {
  runner_.run({"FUNCTION", "LOAD",
               "#!lua name=a\nredis.register_function('spin', function() while true do end end)"});
  start_busy({"FCALL", "spin", "0"});
  std::vector<Client> clients;
  for (int index = 0; index < 8; ++index) {
    Client& client = clients.emplace_back(node_.connect());
    EXPECT_THAT(client.run({"GET", "k"}).text, StartsWith("BUSY"));
    EXPECT_EQ(client.run({"FUNCTION", "STATS"})[1][3].str(), "[FCALL, spin, 0]");
  }
  EXPECT_EQ(other_.run({"MULTI"}), "OK");
  EXPECT_THAT(other_.run({"INCR", "k"}).text, StartsWith("BUSY"));
  EXPECT_EQ(clients.back().run({"FUNCTION", "KILL"}), "OK");
  EXPECT_TRUE(runner_.read().is_error());
  EXPECT_THAT(other_.run({"EXEC"}).text, StartsWith("EXECABORT"));
}

TEST_P(ScriptThreads, OneThatHasWrittenEndsOnlyWithTheServer) {
  start_busy({"EVAL", "redis.call('set', 'k', 1) while true do end", "0"});
  EXPECT_THAT(other_.run({"SCRIPT", "KILL"}).text, StartsWith("UNKILLABLE"));
  EXPECT_THAT(other_.run({"SHUTDOWN"}).text, StartsWith("BUSY"));
  other_.send({"SHUTDOWN", "NOSAVE"});
  EXPECT_EQ(node_.process().wait(), 0);
}

TEST_P(ScriptThreads, SigtermEndsALoopThatIsNotYetBusy) {
  other_.run({"CONFIG", "SET", "busy-reply-threshold", "0"});
  runner_.send({"EVAL", "redis.log(redis.LOG_WARNING, 'looping') while true do end", "0"});
  ASSERT_TRUE(
      wait_until([this] { return node_.process().output().find("looping") != std::string::npos; }));
  EXPECT_EQ(node_.process().stop(), 0);
}

TEST_P(ScriptThreads, ItsClientMayLeaveWhileItIsBusy) {
  start_busy({"EVAL", "while true do end", "0"});
  runner_ = node_.connect();
  EXPECT_EQ(runner_.run({"SCRIPT", "KILL"}), "OK");
  EXPECT_TRUE(wait_until([this] { return other_.run({"PING"}) == "PONG"; }));
}

TEST_P(ScriptThreads, NoCommandComesBetweenAScriptsOwn) {
  other_.run({"CONFIG", "SET", "busy-reply-threshold", "0"});
  const Command by_script{"EVAL", "redis.call('set', 'n', (redis.call('get', 'n') or 0) + 1)", "0"};
  {
    std::vector<std::jthread> threads;
    for (const Command& command : {by_script, by_script, by_script, Command{"INCR", "n"}}) {
      threads.emplace_back([this, command] {
        Client client = node_.connect();
        for (int batch = 0; batch < 50; ++batch) client.pipeline(std::vector(40, command));
      });
    }
  }
  EXPECT_EQ(other_.run({"GET", "n"}), "8000");
}

TEST_P(ScriptThreads, ABlockedClientIsServedAfterTheScript) {
  other_.send({"BLPOP", "jobs", "0"});
  ASSERT_TRUE(wait_until([this] {
    return runner_.run({"INFO", "clients"}).text.find("blocked_clients:1") != std::string::npos;
  }));
  EXPECT_EQ(runner_.run({"EVAL",
                         "redis.call('lpush', 'jobs', 'a') "
                         "return redis.call('lpush', 'jobs', 'b')",
                         "0"}),
            2);
  EXPECT_EQ(other_.read().str(), "[jobs, b]");
}

}  // namespace
}  // namespace seawall::test
