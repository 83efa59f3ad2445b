#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "proxy/config/config.h"
#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// The rate at which one user may send requests, on all its connections together. It may save up a
/// second's worth. Thread-safe.
class Allowance {
 public:
  explicit Allowance(int64_t a_second) : cost_(Duration(std::chrono::seconds(1)) / a_second) {}

  /// Books one request, and says when it may run.
  Time book(Time now);
  /// Takes back a booking whose request will never run.
  void refund();
  uint64_t delayed() const { return delayed_; }

 private:
  const Duration cost_;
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
