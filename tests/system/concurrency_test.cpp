#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

constexpr int rounds = 400;

/// A node on four threads. A sanitizer's report would end it with another exit code.
class Concurrency : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(node.process().stop(), 0) << node.process().output(); }

  /// Runs `work(client, number)` on `count` connections at once.
  void together(int count, const std::function<void(Client&, int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int number = 0; number < count; ++number) {
      threads.emplace_back(
          [&work, number, client = node.connect()]() mutable { work(client, number); });
    }
  }

  Server node = start_node({"--io-threads", "4"});
};

int64_t sum_of(const Reply& values) {
  int64_t sum = 0;
  for (const auto& value : values.items) sum += value.is_null() ? 0 : std::stoll(value.text);
  return sum;
}

TEST_F(Concurrency, NobodySeesHalfATransferByTransactionOrScript) {
  const Command read_all{"mget", "0", "1", "2", "3", "4", "5", "6", "7"};
  together(12, [&](Client& client, int number) {
    std::mt19937 random(number);
    for (int round = 0; round < rounds; ++round) {
      std::vector<Command> batch;
      for (int transfer = 0; transfer < 8; ++transfer) {
        const std::string from = std::to_string(random() % 8);
        const std::string to = std::to_string(random() % 8);
        if (number % 3 == 0) {
          batch.insert(batch.end(),
                       {{"multi"}, {"decrby", from, "7"}, {"incrby", to, "7"}, {"exec"}});
        } else if (number == 1) {
          batch.push_back(
              {"eval", "redis.call('decr', ARGV[1]) redis.call('incr', ARGV[2])", "0", from, to});
        }
        batch.push_back(read_all);
      }
      for (const Reply& reply : client.pipeline(batch)) {
        ASSERT_FALSE(reply.is_error()) << reply;
        ASSERT_EQ(reply.items.size() == 8 ? sum_of(reply) : 0, 0);
      }
    }
  });
}

TEST_F(Concurrency, NoReadOfAHotKeyMissesAnAnsweredWrite) {
  std::atomic<int64_t> answered = 0;
  node.connect().run({"set", "n", "0"});
  together(6, [&](Client& client, int number) {
    const std::vector<Command> reads(40, {"get", "n"});
    for (int round = 0; round < rounds; ++round) {
      if (number == 0) answered = client.run({"incr", "n"}).integer;
      const int64_t least = answered;
      for (const Reply& reply : client.pipeline(reads)) ASSERT_GE(std::stoll(reply.text), least);
    }
  });
}

TEST_F(Concurrency, WhoHearsATransactionsMessageReadsItsLaterWriteOfAHotKey) {
  Client listener = node.connect();
  Client reader = node.connect();
  Client writer = node.connect();
  listener.run({"subscribe", "news"});
  writer.run({"set", "large", std::string(2'000'000, 'x')});
  for (int round = 0; round < 20; ++round) {
    const std::string value = std::to_string(round);
    writer.pipeline({{"multi"},
                     {"publish", "news", value},
                     {"bitop", "not", "other", "large"},
                     {"set", "k", value}});
    reader.pipeline(std::vector<Command>(40, {"get", "k"}));
    writer.send({"exec"});
    listener.read();
    EXPECT_EQ(reader.run({"get", "k"}), value);
    writer.read();
  }
}

TEST_F(Concurrency, WatchLosesNoUpdate) {
  node.connect().run({"set", "n", "0"});
  together(8, [](Client& client, int) {
    for (int added = 0; added < rounds / 4;) {
      const int64_t seen = std::stoll(client.pipeline({{"watch", "n"}, {"get", "n"}})[1].text);
      added +=
          client.pipeline({{"multi"}, {"set", "n", std::to_string(seen + 1)}, {"exec"}})[2] != nil;
    }
  });
  EXPECT_EQ(node.connect().run({"get", "n"}), std::to_string(2 * rounds));
}

TEST_F(Concurrency, EachJobGoesToExactlyOneBlockedWorker) {
  std::mutex mutex;
  std::multiset<std::string> taken;
  together(8, [&](Client& client, int number) {
    for (int round = 0; round < rounds; ++round) {
      if (number < 4) {
        client.run({"rpush", number % 2 ? "a" : "b", std::to_string(number * rounds + round)});
        continue;
      }
      // The short timeout races with the pushes.
      Reply job;
      while (job == nil) job = client.run({"blpop", "a", "b", number % 2 ? "0" : "0.001"});
      const std::lock_guard lock(mutex);
      taken.insert(job[1].text);
    }
  });
  EXPECT_EQ(std::set(taken.begin(), taken.end()).size(), 4 * rounds);
  EXPECT_EQ(node.connect().run({"exists", "a", "b"}), 0);
}

TEST_F(Concurrency, NoMessageFollowsAnUnsubscribe) {
  together(8, [](Client& client, int number) {
    for (int round = 0; round < rounds; ++round) {
      if (number < 4) {
        client.pipeline(std::vector<Command>(8, {"publish", "c", "m"}));
        continue;
      }
      ASSERT_EQ(client.run({"subscribe", "c"})[0], "subscribe");
      for (Reply reply = client.run({"unsubscribe"}); reply[0] == "message";) reply = client.read();
      ASSERT_EQ(client.run({"ping"}), "PONG");
    }
  });
}

TEST_F(Concurrency, ExpiryEvictionFlushesAndTrackingLeaveValuesWhole) {
  node.connect().run({"config", "set", "maxmemory", "1500kb", "maxmemory-policy", "allkeys-lru"});
  together(8, [](Client& client, int number) {
    std::mt19937 random(number);
    if (number == 0) client.run({"client", "tracking", "on"});
    const std::vector<Command> others{{"info"},           {"scan", "0"}, {"randomkey"},
                                      {"client", "list"}, {"dbsize"},    {"swapdb", "0", "1"}};
    for (int round = 0; round < rounds; ++round) {
      const std::string key = std::to_string(random() % 3000);
      const std::string value = key + std::string(3000, 'v');
      const auto replies = client.pipeline(
          {{"set", key, value, "px", round % 2 ? "3" : "90000"},
           {"get", key},
           round % 150 == 149 ? Command{"flushdb"} : others[random() % others.size()]});
      ASSERT_EQ(replies[0], "OK");
      ASSERT_TRUE(replies[1] == nil || replies[1] == value);
    }
  });
}

}  // namespace
}  // namespace seawall::test
