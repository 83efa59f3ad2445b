#pragma once

#include <atomic>
#include <mutex>

#include "proxy/config/config.h"
#include "proxy/guard/kept_values.h"
#include "proxy/guard/recent.h"

namespace seawall::proxy {

/// Stands in for one rule's cache while the backend is down: it knows which nils were given for
/// that reason, and keeps their fills for a second. Thread-safe.
class Outage {
 public:
  static constexpr Millis kept_for{1000};
  static constexpr size_t max_nils = 65'536;

  /// Kept keys are marked in `marks`.
  Outage(const RuleConfig& config, KeyMarks& marks, Executor& home)
      : home_(home),
        ends_after_(config.lease_ttl + kept_for),
        nils_(config.lease_ttl, max_nils),
        values_(kept_for, marks) {}

  /// False when there is nothing to find or to drop.
  bool is_on() const { return on_; }

  void on_nil(KeyDigest key);
  /// Whether a store of `key` answers such a nil, which is then struck off.
  bool take_nil(KeyDigest key);
  void keep(std::string_view key, SharedRow row, Duration ttl);
  /// Null if there is none.
  SharedRow find(std::string_view key);
  void drop(KeyDigest key);
  void clear();

 private:
  void prolong();
  void tidy_later();

  std::atomic<bool> on_ = false;
  Executor& home_;
  Duration ends_after_;
  std::mutex mutex_;
  RecentKeys nils_;
  KeptValues values_;
  Time end_;
};

}  // namespace seawall::proxy
