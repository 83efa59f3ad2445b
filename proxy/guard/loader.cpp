#include "proxy/guard/loader.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// A fast origin would answer each miss before the next arrives, and get a query for every one. So
/// while several connections miss, a batch that is not yet worth a query gathers for this long.
constexpr Duration gathering_time = 5ms;
constexpr size_t worth_a_query = 24;
constexpr Duration landing_remembered = 1s;
constexpr size_t max_landings = 16'384;

}  // namespace

Loader::Loader(const RuleConfig& config, size_t max_queries, Means means, OnStored on_stored)
    : config_(config),
      means_(means),
      on_stored_(std::move(on_stored)),
      trouble_(config.match.text(), "loading"),
      landed_(landing_remembered, max_landings),
      absent_(config.load->absent_ttl, max_absences, &means.marks),
      last_values_(config.load->ttl + config.load->stale_if_error, means.marks),
      breaker_(config.max_misses ? std::min(config.max_misses, max_queries) : max_queries) {}

/// A task that never ran may keep a load for longer than the marks last.
Loader::~Loader() {
  for (const auto& entry : loads_) entry.second->mark.reset();
}

Loader::Asked Loader::ask(std::string_view key, Asker asker, Miss miss) {
  const std::lock_guard lock(mutex_);
  const Time now = means_.home.now();
  if (miss.may_have_landed && landed_.contains(hash_key(key), now)) return Asked::just_stored;
  if (!has_room_for(key)) return Asked::overloaded;
  if (std::exchange(last_connection_, miss.connection) != miss.connection) crowded_at_ = now;
  Load& load = enlist(key, std::move(asker));
  load.unreachable |= miss.unreachable;
  load.skips_lease |= miss.unreachable || miss.needs_row;
  schedule();
  return Asked::yes;
}

bool Loader::ask_together(std::span<const std::string> keys,
                          const std::shared_ptr<RowListener>& listener, bool pinned) {
  const std::lock_guard lock(mutex_);
  if (!has_room_for({})) return false;
  for (size_t part = 0; part < keys.size(); ++part) {
    Load& load = enlist(keys[part], {listener, part});
    if (pinned && !load.started) load.replace = load.pinned = true;
  }
  schedule();
  return true;
}

void Loader::refresh(std::string_view key) {
  const std::lock_guard lock(mutex_);
  if (!has_room_for(key)) return;
  Load& load = load_of(key);
  if (!load.started) load.replace = true;
  schedule();
}

bool Loader::knows_absent(std::string_view key) {
  if (config_.load->absent_ttl == Millis::zero() || !means_.marks.may_hold(key)) return false;
  const std::lock_guard lock(mutex_);
  return absent_.contains(hash_key(key), means_.home.now());
}

SharedRow Loader::last_value(std::string_view key) {
  const std::lock_guard lock(mutex_);
  return last_values_.find(key, means_.home.now());
}

bool Loader::is_circuit_open() {
  const std::lock_guard lock(mutex_);
  return breaker_.is_open();
}

void Loader::overtake(KeyDigest key) {
  const std::lock_guard lock(mutex_);
  absent_.remove(key);
  last_values_.drop(key);
  for (auto [next, end] = loads_.equal_range(key); next != end;) {
    next = overtake(*next->second) ? loads_.erase(next) : std::next(next);
  }
}

void Loader::overtake_all() {
  const std::lock_guard lock(mutex_);
  absent_.clear();
  last_values_.clear();
  std::erase_if(loads_, [](const auto& entry) { return overtake(*entry.second); });
}

void Loader::stop_storing() {
  const std::lock_guard lock(mutex_);
  stores_ = false;
}

/// A load that has not begun will see the change in the origin, so it only stops being a refresh.
bool Loader::overtake(Load& load) {
  if (!load.started) {
    load.replace = false;
    return false;
  }
  load.overtaken = true;
  load.mark.reset();
  return true;
}

bool Loader::has_room_for(std::string_view key) const {
  return std::max(asker_count_, queue_.size()) < max_askers &&
         queued_bytes_ + key.size() <= max_asked_bytes;
}

Loader::Load& Loader::load_of(std::string_view key) {
  const KeyDigest digest = hash_key(key);
  for (auto [next, end] = loads_.equal_range(digest); next != end; ++next) {
    if (next->second->key == key) return *next->second;
  }
  const LoadPtr& load = queue_.emplace_back(std::make_shared<Load>());
  load->key = key;
  load->mark.emplace(means_.marks, digest);
  loads_.emplace(digest, load);
  queued_bytes_ += key.size();
  return *load;
}

Loader::Load& Loader::enlist(std::string_view key, Asker asker) {
  Load& load = load_of(key);
  (load.started ? load.latecomers : load.askers).push_back(std::move(asker));
  ++asker_count_;
  return load;
}

void Loader::retire(Load& load) {
  asker_count_ -= load.askers.size() + load.latecomers.size();
  if (!load.mark) return;
  auto entry = loads_.equal_range(load.mark->key()).first;
  while (entry->second.get() != &load) ++entry;
  load.mark.reset();
  loads_.erase(entry);
}

Time Loader::next_start() const {
  const bool gathers = queue_.size() < worth_a_query && crowded_at_ + gathering_time > last_start_;
  return gathers ? last_start_ + gathering_time : Time();
}

void Loader::schedule() {
  if (queue_.empty() || !breaker_.can_decide() || next_start() >= scheduled_for_) return;
  scheduled_for_ = next_start();
  means_.home.post_at(scheduled_for_, [this, time = scheduled_for_] {
    const std::lock_guard lock(mutex_);
    if (time != scheduled_for_) return;
    scheduled_for_ = Time::max();
    if (breaker_.can_decide()) start_batch();
    schedule();
  });
}

}  // namespace seawall::proxy
