#include <fmt/core.h>

#include <random>

#include "tests/proxy/guard/guard_fixture.h"

namespace seawall::proxy {
namespace {

/// Random reads, fills, deletes and hang-ups on few keys and connections, from a seed.
class GuardModel : public GuardTest, public testing::WithParamInterface<int> {
 protected:
  static constexpr Millis max_wait = 400ms;

  struct Asked {
    Answer answer;
    Time when;
    Caller* caller;
  };

  size_t below(size_t bound) { return random_() % bound; }
  std::string any_key() { return fmt::format("{}:{}", "kkur"[below(4)], 1 + below(8)); }

  void step() {
    Caller*& caller = callers_[below(callers_.size())];
    if (!caller) caller = &connect();
    const std::string key = any_key();
    switch (below(12)) {
      case 0:
        caller->before_write(0, key, OwnWrite::fills);
        return set(key, "v", Millis(1 + below(300)));
      case 1: caller->before_write(0, key, OwnWrite::other); return del(key);
      case 2: origin.down = below(5) == 0; return;
      case 3: origin.latency = Millis(below(10) == 0 ? 600 : below(20)); return;
      case 4:
        caller->close();
        std::erase_if(asked, [&](const Asked& read) { return read.caller == caller; });
        caller = nullptr;
        return;
      case 5:
        return asked.push_back(
            {read(*caller, ReadKind::mget, {key, any_key(), any_key()}), loop.now(), caller});
      case 6: return pass(Millis(below(60)));
      default: return asked.push_back({get(*caller, key), loop.now(), caller});
    }
  }

  std::vector<Asked> asked;

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::array<Caller*, 6> callers_{};
};
INSTANTIATE_TEST_SUITE_P(Seed, GuardModel, testing::Range(0, 6));

TEST_P(GuardModel, NoReadOutlastsMaxWaitNoRowIsHiddenAndNothingIsLeftBehind) {
  log::set_level(log::Level::error);
  for (int id = 1; id <= 8; ++id) origin.rows[std::to_string(id)] = "v";
  const std::string common = fmt::format(
      "max_wait = '{}ms'\nmax_misses = {}\non_overload = '{}'\nabsent = {{ text = 'absent' }}\n"
      "origin = 'shop'\nrows = 'q'\n",
      max_wait.count(), GetParam() % 3, GetParam() % 2 ? "miss" : "error");
  const auto rows = std::exchange(origin.rows, {});
  start(common + "filter = {}\n[[rule]]\nmatch = 'u:*'\n" + common + "[[rule]]\nmatch = 'r:*'\n" +
        common + "load = { ttl = '200ms' }\nfilter = {}");
  origin.rows = rows;

  for (int round = 0; round < 5000; ++round) {
    step();
    for (const Asked& read : asked) {
      ASSERT_FALSE(read.answer == "held" && loop.now() > read.when + max_wait);
      ASSERT_EQ(read.answer.text().find("absent"), std::string::npos);
    }
    std::erase_if(asked, [](const Asked& read) { return read.answer != "held"; });
  }
  EXPECT_GT(total(Counter::waits), 100);

  pass(30s);
  for (const auto& rule : guard->rules()) {
    EXPECT_TRUE(rule->leases().is_idle());
    EXPECT_TRUE(rule->admission().is_idle());
  }
}

}  // namespace
}  // namespace seawall::proxy
