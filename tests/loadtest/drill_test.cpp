#include <gtest/gtest.h>

#include "loadtest/drill/stage.h"
#include "tests/support/servers.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

class Drill : public testing::Test {
 protected:
  const Server redis = test::start_redis();
  Shop shop{1ms};
};

TEST_F(Drill, CountsAQueryForEveryMiss) {
  const Outcome outcome = stage({.readers = 20,
                                 .first_id = Shop::products + 1,
                                 .last_id = SIZE_MAX / 2,
                                 .ttl = 1h,
                                 .reads = 5},
                                redis.port(), shop);
  EXPECT_EQ(outcome.reads, 100);
  EXPECT_EQ(outcome.load.queries, 100);
  EXPECT_GE(outcome.load.peak, 1);
  EXPECT_LE(outcome.load.peak, 20);
}

TEST_F(Drill, CountsNoneForAHit) {
  const Outcome outcome =
      stage({.readers = 4, .last_id = 50, .starts_cached = true, .ttl = 1h, .reads = 25},
            redis.port(), shop);
  EXPECT_EQ(outcome.reads, 100);
  EXPECT_EQ(outcome.load.queries, 0);
}

TEST_F(Drill, StopsAtAWrongAnswer) {
  redis.connect().run({"SET", "product:1", "null"});
  EXPECT_THROW(stage({.readers = 2, .ttl = 1h, .reads = 1}, redis.port(), shop),
               std::runtime_error);
}

}  // namespace
}  // namespace seawall::loadtest
