// Reads that the primary does not serve: from replicas, and from the near cache.

#include "tests/system/remote_fixture.h"

namespace seawall::test {
namespace {

class Replicas : public RemoteTest {};
INSTANTIATE_TEST_SUITE_P(On, Replicas, remote_backends(), backend_name);

TEST_P(Replicas, ServeSettledKeysAndNeverAStaleOne) {
  start("timeout = '10s'\nread_from = 'replicas'\n", 1);
  Client writer = connect();
  Client reader = connect();
  writer.run({"mset", "b", "old", "{b}settled", "1"});
  const auto read_settled = [&] {
    const int64_t before = gets(replica());
    for (int count = 0; count < 100; ++count) EXPECT_EQ(reader.run({"get", "{b}settled"}), "1");
    return gets(replica()) - before;
  };
  ASSERT_TRUE(wait_until([&] { return read_settled() >= 90; }));

  replica().connect().run({"client", "pause", "20000", "write"});
  EXPECT_EQ(replies(writer, {{"set", "b", "new"}, {"get", "b"}}), "OK new");
  EXPECT_EQ(reader.run({"get", "b"}), "new");
  EXPECT_EQ(replies(writer, {{"del", "b"}, {"exists", "b"}}), "1 0");
  EXPECT_EQ(reader.run({"exists", "b"}), 0);
  EXPECT_TRUE(wait_until([&] { return read_settled() == 0; }));

  replica().connect().run({"client", "unpause"});
  ASSERT_TRUE(wait_until([&] { return read_settled() >= 90; }));
  replica().process().signal(SIGSTOP);
  EXPECT_EQ(replies(reader, {{"get", "{b}settled"}, {"incr", "{b}settled"}}), "1 2");
}

class NearCache : public RemoteTest {
 protected:
  void SetUp() override {
    start(
        "timeout = '10s'\n[[rule]]\nmatch = '{b}*'\nnear_cache = true\njitter = 0\nmax_wait = "
        "'0s'\n");
  }
  /// Repeats `read` until the primary no longer sees it.
  [[nodiscard]] bool keeps(Client& client, const Command& read) {
    const std::string calls = "cmdstat_" + read[0] + ":calls=";
    return wait_until([&] {
      const int64_t before = figure(primary(), calls);
      client.run(read);
      return figure(primary(), calls) == before;
    });
  }
};
INSTANTIATE_TEST_SUITE_P(On, NearCache, remote_shapes(), backend_name);

TEST_P(NearCache, DropsAKeyThatIsWrittenAnywhereOrExpires) {
  Client writer = connect();
  Client reader = connect();
  for (const Command& write :
       std::vector<Command>{{"set", "{b}k", "1"},
                            {"incr", "{b}k"},
                            {"eval", "redis.call('incr', KEYS[1])", "1", "{b}k"}}) {
    writer.run(write);
    EXPECT_EQ(reader.run({"get", "{b}k"}), primary().connect().run({"get", "{b}k"}));
    ASSERT_TRUE(keeps(reader, {"get", "{b}k"}));
  }
  ASSERT_TRUE(keeps(reader, {"mget", "{b}k", "{b}k"}));
  EXPECT_EQ(replies(reader, {{"mget", "{b}k"}, {"incr", "{b}k"}, {"get", "{b}k"}}), "[3] 4 4");

  const auto becomes = [&](const std::string& value) {
    return wait_until([&] { return reader.run({"get", "{b}k"}).str() == value; }, 3s);
  };
  ASSERT_TRUE(keeps(reader, {"get", "{b}k"}));
  primary().connect().run({"set", "{b}k", "elsewhere"});
  EXPECT_TRUE(becomes("elsewhere"));
  ASSERT_TRUE(keeps(reader, {"get", "{b}k"}));
  primary().connect().pipeline({{"client", "kill", "type", "normal"}, {"set", "{b}k", "unheard"}});
  EXPECT_TRUE(becomes("unheard"));

  writer.pipeline({{"hset", "{b}h", "f", "v"}, {"set", "{b}k", "brief", "px", "800"}});
  const auto expired = loadtest::Clock::now() + 800ms;
  ASSERT_TRUE(keeps(reader, {"hgetall", "{b}h"}));
  for (int count = 0; count < 5; ++count) reader.run({"get", "{b}k"});
  std::this_thread::sleep_until(expired + 2ms);
  EXPECT_EQ(replies(reader, {{"get", "{b}k"}, {"hget", "{b}h", "f"}}), "nil v");
}

}  // namespace
}  // namespace seawall::test
