// The framework profiles. Django, Rails, Laravel and keyv are the real ones, in the programs beside
// this file. For Spring, go-zero and .NET the tests send the commands that those send.

#include <gmock/gmock.h>

#include <sstream>

#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

/// In milliseconds.
const std::string short_ttl = std::to_string(1500 * slowdown);

class Framework : public GatewayTest {
 protected:
  struct Loads {
    int present = -1;
    int absent = -1;
  };

  static std::string output_of(const std::string& interpreter, const std::string& file,
                               const std::string& argument) {
    const auto [exit_code, output] = run_to_end(
        {.command = {interpreter, source_folder() / "tests/system/clients" / file, argument},
         .environment = {"NODE_PATH=" + built("clients/node_modules"),
                         "PYTHONDONTWRITEBYTECODE=1"}});
    EXPECT_EQ(exit_code, 0) << output;
    return output;
  }
  Loads run(const std::string& interpreter, const std::string& file) const {
    Loads loads;
    std::istringstream(output_of(interpreter, file, std::to_string(gateway->port()))) >>
        loads.present >> loads.absent;
    return loads;
  }
  std::string with_filter(const std::string& profile) {
    return shop(9) + "filter = { max_lag = '1h' }\nprofile = '" + profile + "'\n";
  }
};
INSTANTIATE_TEST_SUITE_P(On, Framework, testing::Values(BackendKind::embedded), backend_name);

TEST_P(Framework, Django) {
  match = ":1:p:*";
  start(with_filter("django"));
  const Loads loads = run("/usr/bin/python3", "django_cache.py");
  EXPECT_THAT(loads.present, testing::AllOf(testing::Ge(2), testing::Le(10 * slowdown)));
  EXPECT_THAT(loads.absent, testing::AllOf(testing::Ge(0), testing::Le(10)));
}

TEST_P(Framework, DjangosRefillWinsOnlyAfterAnEarlyRefresh) {
  start("profile = 'django'");
  Client client = connect();
  ASSERT_EQ(client.run({"get", "p:1"}), nil);
  std::this_thread::sleep_for(200ms * slowdown);
  ASSERT_EQ(client.run({"set", "p:1", "first", "nx", "px", short_ttl}), "OK");
  EXPECT_EQ(client.run({"set", "p:1", "other", "nx", "px", short_ttl}), nil);
  ASSERT_TRUE(wait_until([&] { return client.run({"get", "p:1"}) == nil; }));
  ASSERT_EQ(figure("early_refreshes"), 1);
  EXPECT_EQ(client.run({"set", "p:1", "second", "nx", "px", "60000"}), "OK");
  EXPECT_EQ(client.run({"set", "p:1", "other", "nx", "px", "60000"}), nil);
  EXPECT_EQ(client.run({"get", "p:1"}), "second");
}

TEST_P(Framework, Rails) {
  // Debian's Rails is older than the profile's marker.
  const std::string marker = output_of("ruby", "rails_cache.rb", "marker");
  start(with_filter("rails") + "absent = { hex = '" + marker + "' }");
  const Loads loads = run("ruby", "rails_cache.rb");
  EXPECT_EQ(loads.present, 1);
  EXPECT_THAT(loads.absent, testing::AllOf(testing::Ge(0), testing::Le(3)));
}

TEST_P(Framework, Laravel) {
  match = "laravel_cache:p:*";
  start("profile = 'laravel'\ndb = 1\nmax_wait = '15s'");
  std::atomic<int> loads = 0;
  together(4, [&](Client& /*client*/, int /*number*/) {
    loads += run("php", "laravel_cache.php").present;
  });
  EXPECT_EQ(loads, 1);
  EXPECT_EQ(figure("nils"), 1);
}

TEST_P(Framework, Keyv) {
  start(with_filter("keyv"));
  const Loads loads = run("node", "keyv_cache.js");
  // Should the fill take over 100 ms, a waiter on its connection is let go.
  EXPECT_THAT(loads.present, testing::AllOf(testing::Ge(1), testing::Le(2 * slowdown)));
  EXPECT_THAT(loads.absent, testing::AllOf(testing::Ge(0), testing::Le(3)));
}

TEST_P(Framework, SpringGetsTheNilOfARefreshTwiceAndKeepsItsLock) {
  match = "p*";
  start("profile = 'spring'");
  Client client = connect();
  EXPECT_EQ(client.run({"get", "p~lock"}), nil);
  EXPECT_EQ(figure("reads"), 0);

  ASSERT_EQ(client.run({"get", "p::1"}), nil);
  std::this_thread::sleep_for(200ms * slowdown);
  client.run({"set", "p::1", "v", "px", short_ttl});
  ASSERT_TRUE(wait_until([&] { return client.run({"get", "p::1"}) == nil; }));
  EXPECT_EQ(connect().run({"get", "p::1"}), "v");
  EXPECT_EQ(client.run({"get", "p::1"}), nil);
  EXPECT_EQ(client.run({"get", "p::1"}), "v");
}

TEST_P(Framework, GoZeroGetsItsPlaceholderAndKeepsItsTtl) {
  start(with_filter("go-zero") + "id = 'integer'");
  Client client = connect();
  EXPECT_EQ(client.run({"get", "p:none"}), "*");
  ASSERT_EQ(client.run({"get", "p:1"}), nil);
  EXPECT_EQ(client.run({"set", "p:1", "*", "ex", "1000000", "nx"}), "OK");
  EXPECT_GT(client.run({"ttl", "p:1"}).integer, 999'900);
}

TEST_P(Framework, DotnetsTwoReadsAreOne) {
  start("profile = 'dotnet'");
  Client client = connect();
  const auto read = [&] {
    const auto replies =
        client.pipeline({{"hmget", "p:1", "absexp", "sldexp"}, {"hget", "p:1", "data"}});
    return replies[0].str() + replies[1].str();
  };
  ASSERT_EQ(read(), "[nil, nil]nil");
  EXPECT_EQ(figure("waits"), 0);
  std::this_thread::sleep_for(200ms * slowdown);
  client.pipeline({{"hset", "p:1", "absexp", "-1", "sldexp", "-1", "data", "v"},
                   {"pexpire", "p:1", short_ttl}});
  std::string seen;
  ASSERT_TRUE(wait_until([&] { return (seen = read()) != "[-1, -1]v"; }));
  EXPECT_EQ(seen, "[nil, nil]nil");
  EXPECT_EQ(read(), "[-1, -1]v");
}

}  // namespace
}  // namespace seawall::test
