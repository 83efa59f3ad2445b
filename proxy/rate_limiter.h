#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "proxy/config/config.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/stripes.h"

namespace seawall::proxy {

/// The rate at which one user may send requests, on all its connections together. It may save up a
/// second's worth. Thread-safe.
///
/// While it is within its limit, a thread books a millisecond's worth at a time. So however fast
/// the user is, the threads write to what they share only a thousand times a second.
class Allowance {
 public:
  explicit Allowance(int64_t a_second);

  /// Books one request, and says when it may run.
  Time book(Time now);
  /// Takes back a booking whose turn has not been used.
  void refund();
  /// When the last of the requests that are booked may run.
  Time last_turn() const;
  uint64_t delayed() const { return delayed_; }

 private:
  const Duration cost_;
  const int64_t lot_;
  /// Requests that a thread has booked ahead.
  Stripes<std::atomic<int64_t>, thread_stripes> prepaid_;
  /// When the requests booked so far will have been paid for.
  std::atomic<Time> paid_at_{};
  std::atomic<uint64_t> delayed_ = 0;
};

/// Every user's Allowance. Thread-safe.
class RateLimiter {
 public:
  /// Null if nobody has a limit.
  static std::shared_ptr<RateLimiter> of(const RateLimits& limits);
  explicit RateLimiter(RateLimits limits) : limits_(std::move(limits)) {}

  /// Null if the user has no limit. It lasts as long as the limiter.
  Allowance* allowance_of(const std::string& user);
  std::map<std::string, uint64_t> delayed() const;

 private:
  const RateLimits limits_;
  mutable std::mutex mutex_;
  std::map<std::string, Allowance> allowances_;
};

}  // namespace seawall::proxy
