#include "proxy/guard/breaker.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 2s;

}  // namespace

std::optional<std::string> Breaker::begin(Time now) {
  if (is_open()) {
    if (now < next_trial_ || running_ == max_queries_) return last_error_ + " (circuit open)";
    pause_ = std::min(2 * pause_, longest_pause);
    // A trial that hangs must not put off the next one for good.
    next_trial_ = now + 2 * longest_pause;
  }
  ++running_;
  return std::nullopt;
}

void Breaker::end(const std::optional<std::string>& error, Time now) {
  --running_;
  if (!error) {
    failures_ = 0;
    cap_ = std::min(2 * cap_, max_queries_);
    return;
  }
  last_error_ = *error;
  if (++failures_ < failures_to_open) return;
  if (failures_ == failures_to_open) {
    pause_ = first_pause;
    next_trial_ = Time::max();
    cap_ = 1;
  }
  next_trial_ = std::min(next_trial_, now + pause_);
}

}  // namespace seawall::proxy
