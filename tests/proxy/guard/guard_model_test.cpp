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
      case 2:
        origin.down = below(5) == 0;
        cache.down = below(8) == 0;
        return;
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
      "origin = 'shop'\nrows = 'q'\ndelete_again = '50ms'\n",
      max_wait.count(), GetParam() % 3, GetParam() % 2 ? "miss" : "error");
  const auto rows = std::exchange(origin.rows, {});
  start(common + "filter = {}\n[[rule]]\nmatch = 'u:*'\n" + common + "[[rule]]\nmatch = 'r:*'\n" +
        common + "load = { ttl = '200ms', stale_if_error = '1s' }\nfilter = {}");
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

  cache.down = false;
  pass(30s);
  for (const auto& rule : guard->rules()) {
    EXPECT_TRUE(rule->leases().is_idle());
    EXPECT_TRUE(rule->admission().is_idle());
    EXPECT_FALSE(rule->is_in_outage());
  }
}

/// An application that loads slowly after each nil, and writers that update a row and delete its
/// key.
class StaleModel : public GuardTest, public testing::WithParamInterface<int> {
 protected:
  struct Row {
    int version = 0;
    Time stored_at;
  };

  size_t below(size_t bound) { return random_() % bound; }

  void load_slowly(const std::string& key) {
    if (below(20) == 0) return;
    const Millis time(below(4) == 0 ? below(2500) : below(20));
    loop.post_at(loop.now() + time, [this, key, version = rows[key].version] {
      set(key, std::to_string(version), 1h);
      rows[key].stored_at = loop.now();
    });
  }

  std::map<std::string, Row> rows;

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Seed, StaleModel, testing::Range(0, 6));

TEST_P(StaleModel, NoStaleFillOutlivesItsCap) {
  start(fmt::format("lease_ttl = '3s'\nmax_misses = {}", GetParam() % 3));
  std::vector<std::pair<std::string, Answer>> reads;
  size_t stale = 0;
  size_t lasting = 0;
  for (int round = 0; round < 20'000; ++round) {
    const std::string key = fmt::format("k:{}", below(4));
    if (below(100) == 0) {
      ++rows[key].version;
      del(key);
    }
    if (below(2) == 0) reads.emplace_back(key, get(key));
    pass(5ms);
    for (const auto& [asked, answer] : reads) {
      if (answer == "nil") load_slowly(asked);
    }
    std::erase_if(reads, [](const auto& read) { return read.second != "held"; });

    for (const auto& entry : rows) {
      cache.find({entry.first}, [&](std::span<const Found> found) {
        if (found[0].missing) return;
        const bool is_old = loop.now() > entry.second.stored_at + 100ms;
        const bool is_stale = found[0].reply != value_reply(std::to_string(entry.second.version));
        ASSERT_FALSE(is_old && is_stale) << entry.first << " in round " << round;
        stale += is_stale;
        lasting += is_old;
      });
    }
  }
  EXPECT_GT(stale, 10);
  EXPECT_GT(lasting, 1000);
}

}  // namespace
}  // namespace seawall::proxy
