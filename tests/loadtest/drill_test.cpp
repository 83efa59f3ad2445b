#include <gtest/gtest.h>

#include "loadtest/drill/stage.h"
#include "tests/support/mariadb.h"
#include "tests/support/postgres.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

class Drill : public testing::Test {
 protected:
  Drill() { shop.stock(); }

  const Server redis = test::start_redis();
  Shop shop{1ms};
};

TEST_F(Drill, CountsAQueryForEveryMiss) {
  const Outcome outcome = stage({.readers = 20,
                                 .first_id = Shop::products + 1,
                                 .last_id = SIZE_MAX / 2,
                                 .ttl = 1h,
                                 .reads = 5},
                                {redis.port()}, shop);
  EXPECT_EQ(outcome.reads, 100);
  EXPECT_EQ(outcome.load.queries, 100);
  EXPECT_GE(outcome.load.peak, 1);
  EXPECT_LE(outcome.load.peak, 20);
}

TEST_F(Drill, CountsNoneForAHit) {
  const Outcome outcome =
      stage({.readers = 4, .last_id = 50, .starts_cached = true, .ttl = 1h, .reads = 25},
            {redis.port()}, shop);
  EXPECT_EQ(outcome.reads, 100);
  EXPECT_EQ(outcome.load.queries, 0);
}

TEST_F(Drill, StopsAtAWrongAnswer) {
  redis.connect().run({"SET", "product:1", "null"});
  EXPECT_THROW(stage({.readers = 2, .ttl = 1h, .reads = 1}, {redis.port()}, shop),
               std::runtime_error);
}

TEST_F(Drill, CountsTheReadsThatAFailedDatabaseLeavesUnanswered) {
  shop.break_down();
  const Scenario scenario{
      .readers = 2, .ttl = 1h, .reads = 3, .event = Scenario::Event::backend_outage};
  EXPECT_EQ(stage(scenario, {redis.port()}, shop, [] {}).bad_reads, 6);
}

template <class Database>
void drill_leaves_nothing_behind(const std::string& list_tables) {
  const Database database;
  const Server gateway = test::start_gateway("[[rule]]\nmatch = 'seawall-drill:*'");
  gateway.connect().run({"SET", "mine", "v"});
  const auto [exit_code, output] = run_to_end(
      {.command = {test::built("seawall-load"), "drill", "--only", "stale-fill", "--gateway",
                   std::to_string(gateway.port()), "--database", database.url()}});
  EXPECT_EQ(exit_code, 0) << output;
  EXPECT_NE(output.find("stale-fill    on"), std::string::npos) << output;
  EXPECT_EQ(gateway.connect().run({"KEYS", "*"}).str(), "[mine]");
  EXPECT_EQ(database.run(list_tables), "");
}

TEST(OwnDatabase, Postgres) {
  drill_leaves_nothing_behind<test::Postgres>(
      "SELECT 1 FROM pg_tables WHERE schemaname = 'public'");
}
TEST(OwnDatabase, Mariadb) { drill_leaves_nothing_behind<test::Mariadb>("SHOW TABLES"); }

}  // namespace
}  // namespace seawall::loadtest
