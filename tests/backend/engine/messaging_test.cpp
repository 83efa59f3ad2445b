#include "tests/backend/engine/engine_fixture.h"

namespace seawall::backend {
namespace {

using test::Client;
using test::nil;
using MessagingTest = EngineTest;

TEST_F(MessagingTest, AWatchBreaksOnAWriteAnExpiryAFlushOrASwap) {
  Client other = connect();
  const auto exec_after = [&](const std::function<void()>& event) {
    run({"set", "k", "v", "ex", "1000"});
    run({"watch", "k"});
    event();
    return client.pipeline({{"multi"}, {"ping"}, {"exec"}}).back();
  };
  EXPECT_EQ(exec_after([&] { other.run({"set", "unwatched", "v"}); }).str(), "[PONG]");
  EXPECT_EQ(exec_after([&] { other.run({"append", "k", "v"}); }), nil);
  EXPECT_EQ(exec_after([&] { engine.advance_clock(1'000'001); }), nil);
  EXPECT_EQ(exec_after([&] { other.run({"flushall"}); }), nil);
  EXPECT_EQ(exec_after([&] { other.run({"swapdb", "0", "1"}); }), nil);
}

TEST_F(MessagingTest, ARefusedCommandFailsTheTransactionAndAFailingOneDoesNot) {
  EXPECT_EQ(client.pipeline({{"multi"}, {"set", "a", "x"}, {"get"}, {"exec"}}).back(),
            "-EXECABORT Transaction discarded because of previous errors.");
  EXPECT_EQ(run({"get", "a"}), nil);
  const auto replies =
      client.pipeline({{"multi"}, {"set", "a", "x"}, {"incr", "a"}, {"get", "a"}, {"exec"}});
  EXPECT_TRUE(replies.back()[1].is_error());
  EXPECT_EQ(replies.back()[2], "x");
}

TEST_F(MessagingTest, MessagesReachChannelsPatternsAndShardChannels) {
  Client subscriber = connect();
  subscriber.pipeline({{"subscribe", "news"}, {"psubscribe", "n*"}, {"ssubscribe", "news"}});
  EXPECT_TRUE(subscriber.run({"get", "k"}).text.starts_with("ERR Can't execute 'get'"));
  EXPECT_EQ(run({"publish", "news", "a"}), 2);
  EXPECT_EQ(run({"spublish", "news", "b"}), 1);
  EXPECT_EQ(subscriber.read().str(), "[message, news, a]");
  EXPECT_EQ(subscriber.read().str(), "[pmessage, n*, news, a]");
  EXPECT_EQ(subscriber.read().str(), "[smessage, news, b]");
  EXPECT_EQ(subscriber.run({"reset"}), "RESET");
  EXPECT_EQ(run({"publish", "news", "c"}), 0);
}

TEST_F(MessagingTest, AnExpiryIsAnnounced) {
  run({"config", "set", "notify-keyspace-events", "Ex"});
  run({"set", "k", "v", "ex", "1000"});
  run({"subscribe", "__keyevent@0__:expired"});
  engine.advance_clock(1'000'001);
  EXPECT_EQ(client.read().str(), "[message, __keyevent@0__:expired, k]");
}

TEST_F(MessagingTest, TrackingInvalidatesOnceAndOnlyWhatWasChosen) {
  Client reader = connect();
  reader.pipeline({{"hello", "3"},
                   {"client", "tracking", "on", "optin"},
                   {"get", "a"},
                   {"client", "caching", "yes"},
                   {"get", "b"}});
  client.pipeline({{"mset", "a", "1", "b", "1"}, {"set", "b", "2"}, {"flushall"}});
  EXPECT_EQ(reader.read().str(), "[invalidate, [b]]");
  EXPECT_EQ(reader.read().str(), "[invalidate, nil]");
}

TEST_F(MessagingTest, BroadcastsGoToARedirectInResp2) {
  Client listener = connect();
  const std::string id = listener.run({"client", "id"}).str();
  listener.run({"subscribe", "__redis__:invalidate"});
  run({"client", "tracking", "on", "bcast", "prefix", "p:", "redirect", id});
  run({"mset", "q:1", "v", "p:1", "v"});
  EXPECT_EQ(listener.read().str(), "[message, __redis__:invalidate, [p:1]]");
}

TEST_F(MessagingTest, APauseHoldsWritesAndLetsReadsThrough) {
  Client writer = connect();
  run({"client", "pause", "600000", "write"});
  writer.send({"set", "k", "v"});
  ASSERT_TRUE(test::wait_until([&] { return info("blocked_clients") == 1; }));
  EXPECT_EQ(run({"get", "k"}), nil);
  run({"client", "unpause"});
  EXPECT_EQ(writer.read(), "OK");
}

TEST_F(MessagingTest, MonitorAndTheSlowLogShowNoPassword) {
  Client monitor = connect();
  monitor.run({"monitor"});
  run({"config", "set", "slowlog-log-slower-than", "0"});
  run({"hello", "2", "auth", "default", "secret"});
  run({"acl", "setuser", "someone", ">secret"});
  run({"config", "set", "requirepass", "secret"});
  run({"set", "a\nb", "v"});
  EXPECT_TRUE(monitor.read().text.ends_with(R"x("hello" "2" "auth" "(redacted)" "(redacted)")x"));
  EXPECT_TRUE(monitor.read().text.ends_with(R"("set" "a\nb" "v")"));
  const std::string log = run({"slowlog", "get"}).str();
  EXPECT_NE(log.find("requirepass, (redacted)"), std::string::npos);
  EXPECT_EQ(log.find("secret"), std::string::npos);
}

}  // namespace
}  // namespace seawall::backend
