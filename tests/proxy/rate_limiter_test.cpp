#include "proxy/rate_limiter.h"

#include <gtest/gtest.h>

#include <thread>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

TEST(RateLimiter, AUserMaySaveUpOneSecondAndIsThenPaced) {
  Allowance allowance(100);
  for (const Time now : {Time(1h), Time(2h)}) {
    for (int request = 0; request < 100; ++request) ASSERT_LE(allowance.book(now), now);
    EXPECT_EQ(allowance.book(now), now + 10ms);
    EXPECT_EQ(allowance.book(now + 5ms), now + 20ms);
  }
  EXPECT_EQ(allowance.delayed(), 4);
}

TEST(RateLimiter, ThreadsThatBookAheadTogetherGetNoMoreThanTheLimit) {
  constexpr int limit = 100'000;
  Allowance allowance(limit);
  const Time now(1h);
  std::atomic<int> at_once = 0;
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (allowance.book(now) <= now) ++at_once;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(at_once, limit);
}

TEST(RateLimiter, ARequestThatIsGivenUpCostsNothing) {
  Allowance allowance(1);
  const Time now(1h);
  allowance.book(now);
  for (int retry = 0; retry < 100; ++retry) {
    ASSERT_EQ(allowance.book(now), now + 1s);
    allowance.refund();
  }
}

TEST(RateLimiter, EachUserHasItsOwnAllowanceOrNone) {
  EXPECT_EQ(RateLimiter::of({.by_user = {{"app", 0}}}), nullptr);
  RateLimiter limiter({.usual = 5, .by_user = {{"ops", 0}}});
  EXPECT_EQ(limiter.allowance_of("ops"), nullptr);
  EXPECT_EQ(limiter.allowance_of("a"), limiter.allowance_of("a"));
  EXPECT_NE(limiter.allowance_of("a"), limiter.allowance_of("b"));
}

}  // namespace
}  // namespace seawall::proxy
