#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

const std::string from_shop = "origin = 'shop'\nrows = 'q'\n";

class SuccessionTest : public GuardTest {
 protected:
  /// Gives the number of rules that are new.
  size_t reload(const std::string& rule) {
    Guard::Succession next = guard->plan(parse(rule), origins);
    for (const auto& old : next.outgoing) old->stop();
    guard->adopt(next);
    for (const auto& fresh : next.incoming) fresh->start();
    return next.incoming.size();
  }
};

TEST_F(SuccessionTest, OnlyARuleThatSaysSomethingElseIsReplaced) {
  const std::string rule = "id = { regex = '[0-9]+' }\nmax_wait = '1s'\n";
  start(rule);
  EXPECT_EQ(reload(rule + "jitter = 0.1 # as it was"), 0);
  EXPECT_EQ(reload("id = { regex = '[0-7]+' }\nmax_wait = '1s'"), 1);
}

TEST_F(SuccessionTest, ARetiredRulesLoadAnswersButIsNotStored) {
  origin.rows["1"] = "old";
  start(from_shop + "load = { ttl = '1h' }");
  const Answer answer = get("k:1");
  reload(from_shop + "load = { ttl = '2h' }");
  EXPECT_TRUE(guard->free_retired());
  pass(1s);
  EXPECT_EQ(answer, "old");
  EXPECT_FALSE(cache.has("k:1"));
}

TEST_F(SuccessionTest, ASlowFillIsStillCappedAcrossAChange) {
  start();
  ASSERT_EQ(get("k:1"), "nil");
  reload("jitter = 0");
  del("k:1");
  set("k:1", "stale", 1h);
  pass(200ms);
  EXPECT_FALSE(cache.has("k:1"));
}

TEST_F(SuccessionTest, ARetiredRuleEndsWhatItOwesAndIsThenFreed) {
  origin.rows["1"] = "v";
  start(from_shop + "filter = {}\nabsent = 'error'\ndelete_again = '3s'");
  crowd(3, "k:1");
  set("k:1", "v", 1h);
  del("k:2");
  cache.put("k:2", "stale", {});
  reload("mode = 'off'");
  EXPECT_TRUE(guard->free_retired());
  pass(30s);
  EXPECT_FALSE(cache.has("k:2"));
  EXPECT_FALSE(guard->free_retired());
  EXPECT_TRUE(loop.is_idle());
}

}  // namespace
}  // namespace seawall::proxy
