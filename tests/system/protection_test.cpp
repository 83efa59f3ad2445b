#include <map>

#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

using Clock = std::chrono::steady_clock;

/// What reaches the database in each of the events that Seawall is for.
using Protection = GatewayTest;
INSTANTIATE_TEST_SUITE_P(On, Protection, all_backends(), backend_name);

TEST_P(Protection, TwoHundredReadersOfAColdKeyMakeOneLoad) {
  start(sanitized ? "max_wait = '15s'" : "");
  if (sanitized) lengthen_leases(*gateway);
  Application application(100ms);
  together(200, [&](Client& client, int) { EXPECT_EQ(application.fetch(client, "p:1"), "value"); });
  EXPECT_EQ(application.loads(), 1);
}

TEST_P(Protection, TwentyReadsOnOneSharedConnectionMakeOneLoad) {
  start();
  Client client = connect();
  std::string reads;
  for (int read = 0; read < 20; ++read) reads += loadtest::encode({"get", "p:1"});
  const auto began = Clock::now();
  client.send_bytes(reads);
  EXPECT_EQ(client.read(), nil);
  client.send({"set", "p:1", "value"});

  int loads = 1;
  for (int read = 1; read < 20; ++read) loads += client.read() != "value";
  EXPECT_EQ(client.read(), "OK");
  // Only if this machine stalled the fill for 100 ms may there be another.
  EXPECT_LE(loads, 1 + (Clock::now() - began) / 100ms);
}

TEST_P(Protection, AHotKeyIsRefreshedByOneReaderAndNobodyElseWaits) {
  start();
  Application application(200ms * slowdown, std::to_string(2000 * slowdown));
  Client first = connect();
  application.fetch(first, "p:hot");
  const auto end = Clock::now() + 9s * slowdown;
  together(32, [&](Client& client, int) {
    for (; Clock::now() < end; std::this_thread::sleep_for(5ms * slowdown)) {
      application.fetch(client, "p:hot");
    }
  });
  EXPECT_EQ(application.peak_loads(), 1);
  EXPECT_GE(application.loads(), 5);
  EXPECT_LE(application.loads(), 12);
  EXPECT_EQ(figure("waits"), 0);
}

TEST_P(Protection, TenThousandEqualTtlsAreSpread) {
  start();
  std::vector<Command> commands;
  for (int id = 0; id < 10'000; ++id) {
    commands.push_back({"set", key_of(id), "v", "ex", "1000"});
    commands.push_back({"pttl", key_of(id)});
  }
  const auto replies = connect().pipeline(commands);
  std::map<int64_t, int> by_second;
  for (size_t at = 1; at < replies.size(); at += 2) ++by_second[(replies[at].integer - 1) / 1000];
  EXPECT_GE(by_second.begin()->first, 890);
  EXPECT_LT(by_second.rbegin()->first, 1000);
  for (const auto& [second, keys] : by_second) EXPECT_LE(keys, 200) << second;
}

TEST_P(Protection, AColdCacheAdmitsSixteenLoadsAtOnce) {
  start("max_misses = 16\nmax_wait = '1m'");
  if (sanitized) lengthen_leases(*gateway);
  Application application(200ms * slowdown);
  together(200, [&](Client& client, int id) { application.fetch(client, key_of(id)); });
  EXPECT_EQ(application.loads(), 200);
  EXPECT_EQ(application.peak_loads(), 16);
}

TEST_P(Protection, TwentyThousandColdKeysAreLoadedInBatches) {
  constexpr int keys = 20'000 / slowdown;
  start(shop(keys) + "load = { ttl = '10m' }");
  const auto began = Clock::now();
  together(32, [&](Client& client, int reader) {
    for (int id = 1 + reader; id <= keys; id += 32) {
      ASSERT_EQ(client.run({"get", key_of(id)}), "body " + std::to_string(id));
    }
  });
  // A batch gathers for 5 ms, however few ids a slow gateway reads in that time.
  const int64_t gathered = sanitized ? (Clock::now() - began) / 5ms : 0;
  EXPECT_LT(figure("origin_queries"), keys / 10 + gathered);
  EXPECT_LE(figure("origin_peak_queries"), 8);
}

TEST_P(Protection, AReadThroughNeverSeesTheWriteBehindIt) {
  start(shop(2000) +
        "load = { ttl = '10m' }\nfilter = {}\nshared = " + (backend ? "true" : "false"));
  database->run("INSERT INTO product (id, body) VALUES (2001, 'body 2001')");
  Client client = connect();
  for (int id = 1990; id <= 2001; ++id) {
    const auto replies =
        client.pipeline({{"get", key_of(id)}, {"set", key_of(id), "later"}, {"get", key_of(id)}});
    EXPECT_EQ(replies[0], "body " + std::to_string(id));
    EXPECT_EQ(replies[2], "later");
    EXPECT_EQ(client.run({"get", key_of(id)}), "later");
  }
}

class Flood : public GatewayTest {
 protected:
  /// Reads 20,000 ids that do not exist, and gives how many reached the application as nil.
  int flood() {
    std::atomic<int> nils = 0;
    together(20, [&](Client& client, int reader) {
      for (int round = 0; round < 20; ++round) {
        std::vector<Command> reads(50);
        int id = 100'000 + (reader * 20 + round) * 50;
        for (Command& read : reads) read = {"get", key_of(id++)};
        for (const Reply& reply : client.pipeline(reads)) nils += reply != "null";
      }
    });
    return nils;
  }
};
INSTANTIATE_TEST_SUITE_P(On, Flood, all_backends(), backend_name);

TEST_P(Flood, CostsAHundredQueriesASecondAndHidesNoNewRow) {
  start(shop(5000) + "absent = { text = 'null' }\nfilter = {}");
  const int64_t queries_before = figure("origin_queries");
  const auto began = Clock::now();
  EXPECT_LE(flood(), 40);
  EXPECT_LE(figure("origin_queries") - queries_before, 1 + (Clock::now() - began) / 10ms);

  Client client = connect();
  EXPECT_EQ(client.run({"get", "p:5001"}), "null");
  database->run("INSERT INTO product VALUES (5001, 'new')");
  EXPECT_EQ(client.run({"get", "p:5001"}), nil);
}

TEST_P(Flood, CostsNoQueryWithMaxLag) {
  start(shop(5000) + "absent = { text = 'null' }\nfilter = { max_lag = '1h' }");
  const int64_t queries_before = figure("origin_queries");
  EXPECT_LE(flood(), 40);
  EXPECT_EQ(figure("origin_queries"), queries_before);
}

}  // namespace
}  // namespace seawall::test
