#include "proxy/guard/breaker.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 250ms;
constexpr Duration longest_pause = 2s;
constexpr size_t max_failed_ids = 256;

}  // namespace

bool Breaker::Circuit::take_trial(Time now) {
  if (now < next_trial_) return false;
  pause_ = std::min(2 * pause_, longest_pause);
  // A trial that hangs must not put off the next one for good.
  next_trial_ = now + 2 * longest_pause;
  return true;
}

void Breaker::Circuit::count_failure(Time now) {
  if (++failures_ < failures_to_open) return;
  if (failures_ == failures_to_open) {
    pause_ = first_pause;
    next_trial_ = Time::max();
  }
  next_trial_ = std::min(next_trial_, now + pause_);
}

bool Breaker::only_repeats(Ids ids) const {
  return std::all_of(ids.begin(), ids.end(), [this](KeyDigest id) { return failed_.contains(id); });
}

std::optional<std::string> Breaker::begin(Ids ids, Time now) {
  Circuit& circuit = only_repeats(ids) ? for_repeats_ : for_others_;
  if (circuit.is_open() && (running_ == max_queries_ || !circuit.take_trial(now))) {
    return last_error_ + " (circuit open)";
  }
  ++running_;
  return std::nullopt;
}

void Breaker::end(Ids ids, const std::optional<std::string>& error, Time now) {
  --running_;
  if (!error) {
    for_repeats_ = for_others_ = {};
    failed_.clear();
    cap_ = std::min(2 * cap_, max_queries_);
    return;
  }
  last_error_ = *error;
  if (!only_repeats(ids)) for_others_.count_failure(now);
  for_repeats_.count_failure(now);
  if (for_repeats_.is_open()) cap_ = 1;
  const Ids kept = ids.first(std::min(ids.size(), max_failed_ids - failed_.size()));
  failed_.insert(kept.begin(), kept.end());
}

}  // namespace seawall::proxy
