#include "proxy/guard/fill_record.h"

#include <algorithm>
#include <cmath>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration overdue_unmeasured = 1s;
/// A pause of the application's runtime must not look like a lost lease.
constexpr Duration overdue_at_least = 200ms;
constexpr std::chrono::duration<double> half_life = 5s;
constexpr double several_unfilled = 7.5;
/// Fills that prove a recovery, however bad the past was, if nothing went unfilled for a while.
constexpr int convincing_fills = 4;
constexpr Duration convincing_calm = 100ms;

}  // namespace

void FillRecord::filled(Duration took, Time now) {
  fill_time_ = fill_time_ ? *fill_time_ + (took - *fill_time_) / 4 : took;
  fade(now);
  ++filled_;
  if (!futile_) return;
  if (++fills_in_a_row_ >= convincing_fills && now - last_unfilled_ >= convincing_calm) {
    unfilled_ = 0;
  }
  futile_ = unfilled_ > filled_;
}

void FillRecord::unfilled(Time now) {
  fade(now);
  ++unfilled_;
  last_unfilled_ = now;
  fills_in_a_row_ = 0;
  if (unfilled_ >= several_unfilled && unfilled_ > filled_) futile_ = true;
}

Duration FillRecord::overdue_after() const {
  return fill_time_ ? std::max(3 * *fill_time_, overdue_at_least) : overdue_unmeasured;
}

void FillRecord::fade(Time now) {
  const double kept = std::exp2(-((now - faded_at_) / half_life));
  filled_ *= kept;
  unfilled_ *= kept;
  faded_at_ = now;
}

}  // namespace seawall::proxy
