#include <gtest/gtest.h>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

class BlockingCollections : public testing::Test {
 protected:
  Client blocked_on(const Command& command) {
    Client waiter = node_.connect();
    waiter.send(command);
    const std::string line = "blocked_clients:" + std::to_string(++waiters_) + "\r";
    EXPECT_TRUE(wait_until([&] {
      return client_.run({"info", "clients"}).text.find(line) != std::string::npos;
    }));
    return waiter;
  }

  Server node_ = start_node();
  Client client_ = node_.connect();
  int waiters_ = 0;
};

TEST_F(BlockingCollections, ListWaitersAreServedInTurnFromTheKeyThatWasWritten) {
  Client first = blocked_on({"blpop", "other", "jobs", "0"});
  Client second = blocked_on({"blmpop", "0", "1", "jobs", "right", "count", "2"});
  client_.run({"set", "other", "now a string"});
  EXPECT_EQ(client_.run({"rpush", "jobs", "a", "b", "c", "d"}), 4);
  EXPECT_EQ(first.read().str(), "[jobs, a]");
  EXPECT_EQ(second.read().str(), "[jobs, [d, c]]");
  EXPECT_EQ(client_.run({"lrange", "jobs", "0", "-1"}).str(), "[b]");
}

TEST_F(BlockingCollections, AMoveWakesTheNextWaiterAndLosesNothingOnAWrongTarget) {
  client_.run({"set", "text", "x"});
  Client failing = blocked_on({"brpoplpush", "a", "text", "0"});
  Client mover = blocked_on({"blmove", "a", "b", "left", "left", "0"});
  Client taker = blocked_on({"brpop", "b", "0"});
  client_.run({"lpush", "a", "job"});
  EXPECT_TRUE(failing.read().is_error());
  EXPECT_EQ(mover.read(), "job");
  EXPECT_EQ(taker.read().str(), "[b, job]");
  EXPECT_EQ(client_.run({"exists", "a", "b"}), 0);
}

TEST_F(BlockingCollections, AStoredSortedSetWakesItsWaiters) {
  client_.run({"zadd", "source", "1", "low", "2", "high"});
  Client waiter = blocked_on({"bzpopmax", "ranked", "0"});
  client_.run({"zunionstore", "ranked", "1", "source"});
  EXPECT_EQ(waiter.read().str(), "[ranked, high, 2]");
}

TEST_F(BlockingCollections, DollarMeansTheLastIdWhenTheReadBegan) {
  client_.run({"xadd", "log", "1", "f", "old"});
  Client reader = blocked_on({"xread", "block", "0", "streams", "idle", "log", "$", "$"});
  client_.run({"xdel", "log", "1"});
  client_.run({"xadd", "log", "2", "f", "new"});
  EXPECT_EQ(reader.read().str(), "[[log, [[2-0, [f, new]]]]]");
}

TEST_F(BlockingCollections, AGroupGivesAnEntryToOneReaderAndReleasesTheRestWhenItGoes) {
  client_.run({"xgroup", "create", "log", "g", "$", "mkstream"});
  Client first = blocked_on({"xreadgroup", "group", "g", "a", "block", "0", "streams", "log", ">"});
  Client second =
      blocked_on({"xreadgroup", "group", "g", "b", "block", "0", "streams", "log", ">"});
  client_.run({"xadd", "log", "1", "f", "v"});
  EXPECT_EQ(first.read().str(), "[[log, [[1-0, [f, v]]]]]");
  EXPECT_EQ(client_.run({"xpending", "log", "g"}).str(), "[1, 1-0, 1-0, [[a, 1]]]");
  client_.run({"xgroup", "destroy", "log", "g"});
  EXPECT_EQ(second.read(),
            "-NOGROUP the consumer group this client was blocked on no longer exists");
}

}  // namespace
}  // namespace seawall::test
