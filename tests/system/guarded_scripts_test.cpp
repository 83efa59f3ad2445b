#include "tests/system/protection_fixture.h"

namespace seawall::test {
namespace {

class GuardedScripts : public GatewayTest {};
INSTANTIATE_TEST_SUITE_P(On, GuardedScripts, all_backends(), backend_name);

TEST_P(GuardedScripts, AWriteEndsACachedAbsence) {
  start(shop(3));
  Client client = connect();
  EXPECT_EQ(client.run({"get", "p:9"}), nil);
  client.run({"eval", "redis.call('set', 'p:9', 'new')", "0"});
  EXPECT_EQ(client.run({"get", "p:9"}), "new");
}

TEST_P(GuardedScripts, AHeldReadThatEndsDuringABusyScriptKeepsItsPlace) {
  start("max_wait = '50ms'");
  Client filler = connect();
  ASSERT_EQ(filler.run({"config", "set", "busy-reply-threshold", "1"}), "OK");
  EXPECT_EQ(filler.run({"get", "p:1"}), nil);
  const std::string spin = R"(
    local function now() local time = redis.call('time') return time[1] + time[2] / 1e6 end
    local start = now() while now() - start < 0.2 do end return 'spun')";
  const auto replies = connect().pipeline(
      {{"get", "p:1"}, {"multi"}, {"echo", "before"}, {"eval", spin, "0"}, {"exec"}});
  EXPECT_EQ(replies.front(), nil);
  EXPECT_EQ(replies.back().str(), "[before, spun]");
}

}  // namespace
}  // namespace seawall::test
