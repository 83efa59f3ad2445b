#pragma once

#include <chrono>
#include <stop_token>

#include "wire/result.h"

namespace seawall::proxy {

/// When a driver must give up: after a time without progress, or when its origin is closed.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;
  /// The longest that a driver may block before it asks again.
  static constexpr std::chrono::milliseconds check_interval{10};

  Deadline(std::chrono::milliseconds limit, std::stop_token stop)
      : limit_(limit), stop_(std::move(stop)) {}

  void renew() { end_ = Clock::now() + limit_; }
  bool passed() const { return stop_.stop_requested() || Clock::now() >= end_; }
  Error error() const {
    return stop_.stop_requested() ? fail("closed") : fail("no answer in {} ms", limit_.count());
  }

 private:
  std::chrono::milliseconds limit_;
  std::stop_token stop_;
  Clock::time_point end_ = Clock::now() + limit_;
};

}  // namespace seawall::proxy
