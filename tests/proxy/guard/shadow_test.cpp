#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

class ShadowTest : public GuardTest {
 protected:
  void start_shadow(const std::string& rule = "") { start("mode = 'shadow'\n" + rule); }
};

TEST_F(ShadowTest, WaitingCountsOnlyIfTheFillComesInTime) {
  start_shadow();
  crowd(5, "k:late");
  crowd(7, "k:never");
  EXPECT_EQ(count(crowd(10, "k:soon"), "nil"), 10);
  EXPECT_EQ(figure("loads_saved"), 0);
  pass(1s);
  set("k:soon", "v");
  set("k:soon", "v");
  pass(2s);
  set("k:late", "v");
  EXPECT_EQ(figure("coalesced"), 9);
  EXPECT_EQ(figure("loads"), 22);
}

TEST_F(ShadowTest, AnAbsentReplyThatIsNilWouldSaveNothing) {
  start_shadow("id = 'integer'");
  get("k:x");
  EXPECT_EQ(figure("loads_saved"), 0);
}

TEST_F(ShadowTest, AKeyThatIsNeverFilledWouldBeRememberedAsAbsent) {
  start_shadow("origin = 'shop'\nrows = 'q'\nload = { ttl = '1h', absent_ttl = '30s' }");
  for (const Duration pause : {5s, 5s, 25s, 0s}) {
    EXPECT_EQ(get("k:1"), "nil");
    pass(pause);
  }
  EXPECT_EQ(figure("cached_absences"), 2);
  EXPECT_TRUE(origin.loads.empty());
}

TEST_F(ShadowTest, ALateFillAndABusyKeyAreLeftAlone) {
  start_shadow("delete_again = '1s'");
  crowd(3, "k:1");
  del("k:1");
  set("k:1", "v", 10s);
  for (int step = 0; step < 999; ++step) {
    ASSERT_EQ(get("k:1"), "v");
    pass(10ms);
  }
}

}  // namespace
}  // namespace seawall::proxy
