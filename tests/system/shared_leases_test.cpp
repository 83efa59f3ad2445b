#include <fmt/core.h>

#include "loadtest/harness/figures.h"
#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

class TwoGateways : public GatewayTest {
 protected:
  void start_both(const std::string& rule = "max_wait = '15s'\n") {
    start(rule + "shared = true");
    other = std::make_unique<Server>(start_gateway(toml(rule + "shared = true")));
  }

  std::unique_ptr<Server> other;
};
INSTANTIATE_TEST_SUITE_P(On, TwoGateways, remote_shapes(), backend_name);

TEST_P(TwoGateways, AHundredReadersMakeOneLoad) {
  start_both();
  if (sanitized) {
    lengthen_leases(*gateway, "p:here");
    lengthen_leases(*other, "p:there");
  }
  Application application(100ms);
  together(100, [&](Client& client, int number) {
    Client elsewhere = other->connect();
    EXPECT_EQ(application.fetch(number % 2 ? client : elsewhere, "p:{odd}key}"), "value");
  });
  EXPECT_EQ(application.loads(), 1);
}

TEST_P(TwoGateways, ReadThroughMakesOneQuery) {
  start_both(shop(9) + "load = { ttl = '1h' }\n");
  Client there = other->connect();
  const auto queries = [&] {
    return figure("origin_queries") + loadtest::figure(there, "origin_queries");
  };
  // Each gateway's first queries are about the table.
  ASSERT_EQ(connect().run({"get", "p:98"}), nil);
  ASSERT_EQ(there.run({"get", "p:99"}), nil);
  const size_t before = queries();
  together(40, [&](Client& client, int number) {
    Client elsewhere = other->connect();
    EXPECT_EQ((number % 2 ? client : elsewhere).run({"get", "p:1"}), "body 1");
  });
  EXPECT_EQ(queries() - before, 1);
}

TEST_P(TwoGateways, TheLeaseOfADeadGatewayEndsWhenItIsOverdue) {
  start_both();
  ASSERT_EQ(other->connect().run({"get", "p:1"}), nil);
  other.reset();
  EXPECT_EQ(connect().run({"get", "p:1"}), nil);
  EXPECT_EQ(figure("overloads"), 0);
}

TEST_P(TwoGateways, ADeleteThroughOneCapsAFillThroughTheOther) {
  start_both();
  Client reader = connect();
  for (const Command& removal : std::vector<Command>{{"del", "p:1"}, {"flushall"}}) {
    ASSERT_EQ(reader.run({"get", "p:1"}), nil);
    other->connect().run(removal);
    // A delete is recorded just after its reply, and covers the stores of the 50 ms before that.
    if (sanitized && removal[0] == "del") {
      const Command is_recorded{"hexists", reader.run({"keys", "seawall:lease:*"})[0].text,
                                "doubtful"};
      ASSERT_TRUE(wait_until([&] { return reader.run(is_recorded) == 1; }));
    }
    reader.run({"set", "p:1", "stale", "ex", "1000"});
    EXPECT_TRUE(wait_until([&] { return reader.run({"exists", "p:1"}) == 0; })) << removal[0];
  }
  ASSERT_EQ(reader.run({"get", "p:1"}), nil);
  reader.run({"set", "p:1", "fresh", "ex", "1000"});
  EXPECT_FALSE(wait_until([&] { return reader.run({"exists", "p:1"}) == 0; }, 200ms));
}

TEST(BackendOutage, ReadsAreSingleFlightedAndDeletesFail) {
  Server redis = start_redis();
  const Server gateway = start_gateway(
      fmt::format("[backend]\nkind = 'standalone'\ntimeout = '{}ms'\nnodes = ['127.0.0.1:{}']\n"
                  "[[rule]]\nmatch = 'p:*'\nmax_wait = '15s'",
                  100 * slowdown, redis.port()));
  Client first = gateway.connect();
  Client second = gateway.connect();
  ASSERT_TRUE(wait_until([&] { return first.run({"set", "session", "v"}) == "OK"; }));
  redis.process().stop();

  ASSERT_EQ(first.run({"get", "p:1"}), nil);
  second.send({"get", "p:1"});
  EXPECT_EQ(first.run({"set", "p:1", "v", "ex", "100"}), "OK");
  EXPECT_EQ(second.read(), "v");
  EXPECT_TRUE(first.run({"get", "session"}).is_error());
  EXPECT_TRUE(first.run({"set", "p:2", "no fill"}).is_error());
  EXPECT_TRUE(first.run({"del", "p:1"}).is_error());
  EXPECT_EQ(first.run({"get", "p:1"}), nil);

  redis.restart();
  ASSERT_TRUE(wait_until([&] { return first.run({"set", "session", "v"}) == "OK"; }));
  EXPECT_EQ(first.run({"set", "p:2", "v"}), "OK");
  EXPECT_EQ(redis.connect().run({"get", "p:2"}), "v");
}

}  // namespace
}  // namespace seawall::test
