#pragma once

#include <optional>

#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// What a rule has learnt of its fills: how long they take, and whether they come at all.
class FillRecord {
 public:
  /// A lease was filled `took` after its nil.
  void filled(Duration took, Time now);
  /// A key's lease was still open after `max_wait`.
  void unfilled(Time now);

  /// Zero until there has been a fill.
  Duration fill_time() const { return fill_time_.value_or(Duration::zero()); }
  /// How long a load may take before another reader is allowed to try.
  Duration overdue_after() const;
  /// Most leases of late stayed unfilled, so waiting does not pay.
  bool is_futile() const { return futile_; }

 private:
  void fade(Time now);

  std::optional<Duration> fill_time_;
  double filled_ = 0;
  double unfilled_ = 0;
  Time faded_at_;
  Time last_unfilled_;
  int fills_in_a_row_ = 0;
  bool futile_ = false;
};

}  // namespace seawall::proxy
