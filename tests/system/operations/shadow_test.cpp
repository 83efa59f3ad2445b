#include "tests/system/operations/operations_fixture.h"

namespace seawall::test {
namespace {

class ShadowMode : public OperationsTest {
 protected:
  double would_save(const std::string& cause) const {
    return metric(fmt::format(R"(shadow_loads_saved_total{{rule="p:*",cause="{}"}})", cause));
  }
};
INSTANTIATE_TEST_SUITE_P(On, ShadowMode, all_backends(), backend_name);

TEST_P(ShadowMode, CountsWhatTheRuleWouldSaveAndChangesNothing) {
  const std::string rule = shop(100) +
                           "id = 'integer'\njitter = 1\nfilter = {}\nabsent = { text = 'null' }\n"
                           "load = { ttl = '1h' }\nwarm = { ids = 'SELECT 5' }\nnear_cache = true\n"
                           "max_misses = 1\ndelete_again = '1ms'\nshared = true\n";
  run(rule_on("p:*", rule + "mode = 'shadow'"));
  const int64_t queries = figure("origin_queries");
  Client client = connect();
  EXPECT_EQ(client.run({"mget", "p:2", "p:x", "p:777", "p:778", "p:5"}).str(),
            "[nil, nil, nil, nil, nil]");
  for (int reader = 0; reader < 5; ++reader) EXPECT_EQ(connect().run({"get", "p:1"}), nil);
  EXPECT_EQ(client.run({"dbsize"}), 0);
  EXPECT_EQ(client.run({"del", "p:1"}), 0);
  EXPECT_EQ(client.run({"set", "p:1", "own", "ex", "100000"}), "OK");
  EXPECT_EQ(client.run({"get", "p:1"}), "own");

  EXPECT_EQ(would_save("single_flight"), 4);
  EXPECT_EQ(would_save("id_check"), 1);
  EXPECT_EQ(would_save("filter"), 2);
  EXPECT_EQ(metric(R"(loads_total{rule="p:*"})"), 10);
  EXPECT_EQ(metric(R"(waits_total{rule="p:*"})"), 0);
  EXPECT_EQ(figure("origin_queries"), queries);
  EXPECT_GT(client.run({"ttl", "p:1"}).integer, 99'900);
  EXPECT_THAT(client.run({"seawall", "explain", "p:1"}).text, HasSubstr("shadow mode"));
}

TEST_P(ShadowMode, IsTurnedOnByAReload) {
  const std::string rule = shop(10) + "load = { ttl = '1h' }\n";
  run(rule_on("p:*", rule + "mode = 'shadow'") + rule_on("q:*", rule));
  Client client = connect();
  EXPECT_EQ(client.run({"mget", "p:1", "q:1"}).str(), "[nil, body 1]");
  ASSERT_EQ(reload(rule_on("p:*", rule)), "OK");
  EXPECT_EQ(client.run({"mget", "p:2", "q:2"}).str(), "[body 2, nil]");
}

}  // namespace
}  // namespace seawall::test
