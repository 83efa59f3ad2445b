#include "proxy/rate_limiter.h"

namespace seawall::proxy {

Time Allowance::book(Time now) {
  Time before = paid_at_;
  while (!paid_at_.compare_exchange_weak(before, std::max(before, now) + cost_)) {
  }
  const Time turn = std::max(before, now) + cost_ - std::chrono::seconds(1);
  if (turn > now) ++delayed_;
  return turn;
}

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
