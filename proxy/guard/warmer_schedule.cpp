#include <algorithm>

#include "proxy/guard/warmer.h"
#include "proxy/origin/ids_file.h"

/// When a Warmer does what.
namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration save_every = 1min;

}  // namespace

void Warmer::request() {
  notify_after([this] {
    requested_ = true;
    if (!stopping_ && !thread_.joinable()) thread_ = std::thread([this] { work(); });
  });
}

void Warmer::stop() {
  notify_after([this] { stopping_ = true; });
  if (thread_.joinable()) thread_.join();
}

void Warmer::work() {
  Time next_save = warm_.hot_file.empty() ? Time::max() : means_.home.now() + save_every;
  while (sleep_until(std::min({next_run_, next_pin_, next_save}), true)) {
    const Time now = means_.home.now();
    bool runs_now = now >= next_run_;
    notify_after([&] { runs_now |= std::exchange(requested_, false); });
    if (runs_now) {
      run();
    } else if (now >= next_pin_) {
      reload_pinned();
    }
    if (now < next_save) continue;
    save_hot_keys();
    next_save = now + save_every;
  }
  save_hot_keys();
}

void Warmer::run() {
  const Time began = means_.home.now();
  const std::string match = log::quoted(config_.match.text());
  next_run_ = warm_.every > Millis::zero() ? began + warm_.every : Time::max();
  next_report_ = began + report_every;
  warmed_before_ = warmed_;
  done_ = planned_ = 0;
  notify_after([this] {
    file_outdated_ = false;
    running_ = true;
  });

  if (!warm_.file.empty()) {
    const Status status = warm_values();
    if (!status.ok()) log::error("Rule {}: warming ended early: {}", match, status.message());
  } else {
    if (runs_ > 0) save_hot_keys();
    Result<Ids> ids = list_ids();
    listing_trouble_.note(ids);
    if (!ids.ok() && !warm_.ids_query.empty()) {
      next_run_ = means_.home.now() + retry_after;
      running_ = false;
      return;
    }
    if (ids.ok()) planned_ = ids->size();
    if (ids.ok() && warm_.pin) {
      pinned_ = ids.take();
      reload_pinned();
    } else if (ids.ok()) {
      load_all(*ids, warm_.rate);
    }
  }
  notify_after([this] {
    running_ = false;
    deleted_ = {};
  });
  log::info("Rule {}: warmed {} keys", match, warmed_ - warmed_before_);
  ++runs_;
}

/// Two rounds fit in a TTL with time to spare, so one may be late or fail.
void Warmer::reload_pinned() {
  const Duration period = Duration(config_.load->ttl) * 2 / 5;
  const auto needed_rate = static_cast<size_t>(pinned_.size() * 2.0s / period);
  next_pin_ = means_.home.now() + period;
  load_all(pinned_, std::max(warm_.rate, needed_rate));
}

void Warmer::save_hot_keys() {
  if (warm_.hot_file.empty()) return;
  const std::vector<std::string> keys = means_.hot_keys();
  std::vector<std::string_view> ids;
  for (const std::string& key : keys) {
    const std::string_view id = config_.match.id_of(key);
    if (config_.id.accepts(id) && fits_ids_file(id)) ids.push_back(id);
  }
  // A run that saw no reads leaves the last run's keys for the next.
  if (!ids.empty()) saving_trouble_.note(write_ids_file(warm_.hot_file, ids));
}

}  // namespace seawall::proxy
