#include "proxy/rate_limiter.h"

namespace seawall::proxy {

namespace {

using namespace std::chrono_literals;

constexpr Duration saved_up = 1s;
constexpr int64_t lots_a_second = 1000;

}  // namespace

Allowance::Allowance(int64_t a_second)
    : cost_(Duration(1s) / a_second), lot_(std::max<int64_t>(a_second / lots_a_second, 1)) {}

Time Allowance::book(Time now) {
  std::atomic<int64_t>& prepaid = prepaid_.of_this_thread();
  if (prepaid > 0) {
    --prepaid;
    return now;
  }
  Time before = paid_at_;
  Time after;
  int64_t booked = 0;
  do {
    const Time start = std::max(before, now);
    booked = start + lot_ * cost_ - saved_up <= now ? lot_ : 1;
    after = start + booked * cost_;
  } while (!paid_at_.compare_exchange_weak(before, after));
  prepaid += booked - 1;
  const Time turn = after - saved_up;
  if (turn > now) ++delayed_;
  return turn;
}

Time Allowance::last_turn() const { return paid_at_.load() - saved_up; }

void Allowance::refund() {
  Time before = paid_at_;
  while (!paid_at_.compare_exchange_weak(before, before - cost_)) {
  }
}

std::shared_ptr<RateLimiter> RateLimiter::of(const RateLimits& limits) {
  const bool any = limits.usual > 0 || std::any_of(limits.by_user.begin(), limits.by_user.end(),
                                                   [](const auto& own) { return own.second > 0; });
  return any ? std::make_shared<RateLimiter>(limits) : nullptr;
}

Allowance* RateLimiter::allowance_of(const std::string& user) {
  const auto own = limits_.by_user.find(user);
  const int64_t rate = own == limits_.by_user.end() ? limits_.usual : own->second;
  if (rate == 0) return nullptr;
  const std::lock_guard lock(mutex_);
  return &allowances_.try_emplace(user, rate).first->second;
}

std::map<std::string, uint64_t> RateLimiter::delayed() const {
  std::map<std::string, uint64_t> delayed;
  const std::lock_guard lock(mutex_);
  for (const auto& [user, allowance] : allowances_) delayed[user] = allowance.delayed();
  return delayed;
}

}  // namespace seawall::proxy
