#include "proxy/guard/loader.h"

#include "proxy/guard/jitter.h"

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

Loader::Loader(const RuleConfig& config, Origin& origin, size_t max_queries, Cache& cache,
               Executor& home, KeyMarks& marks, OnStored on_stored)
    : config_(config),
      origin_(origin),
      cache_(cache),
      home_(home),
      marks_(marks),
      on_stored_(std::move(on_stored)),
      trouble_(config.match.text(), "loading"),
      landed_(landing_remembered, max_landings),
      absent_(config.load->absent_ttl, max_absences, &marks),
      free_queries_(config.max_misses ? std::min(config.max_misses, max_queries) : max_queries) {}

/// A task that never ran may keep a load for longer than the marks last.
Loader::~Loader() {
  for (const auto& entry : loads_) entry.second->mark.reset();
}

Loader::Asked Loader::ask(std::string_view key, Asker asker, const void* connection,
                          bool may_have_landed) {
  const std::lock_guard lock(mutex_);
  const Time now = home_.now();
  if (may_have_landed && landed_.contains(hash_key(key), now)) return Asked::just_stored;
  if (!has_room_for(key)) return Asked::overloaded;
  if (std::exchange(last_connection_, connection) != connection) crowded_at_ = now;
  enlist(key, std::move(asker));
  schedule();
  return Asked::yes;
}

bool Loader::ask_together(std::span<const std::string> keys,
                          const std::shared_ptr<RowListener>& listener) {
  const std::lock_guard lock(mutex_);
  if (!has_room_for({})) return false;
  for (size_t part = 0; part < keys.size(); ++part) enlist(keys[part], {listener, part});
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
  if (config_.load->absent_ttl == Millis::zero() || !marks_.may_hold(key)) return false;
  const std::lock_guard lock(mutex_);
  return absent_.contains(hash_key(key), home_.now());
}

void Loader::overtake(KeyDigest key) {
  const std::lock_guard lock(mutex_);
  absent_.remove(key);
  for (auto [next, end] = loads_.equal_range(key); next != end;) {
    next = overtake(*next->second) ? loads_.erase(next) : std::next(next);
  }
}

void Loader::overtake_all() {
  const std::lock_guard lock(mutex_);
  absent_.clear();
  std::erase_if(loads_, [](const auto& entry) { return overtake(*entry.second); });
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
  load->mark.emplace(marks_, digest);
  loads_.emplace(digest, load);
  queued_bytes_ += key.size();
  return *load;
}

void Loader::enlist(std::string_view key, Asker asker) {
  Load& load = load_of(key);
  (load.started ? load.latecomers : load.askers).push_back(std::move(asker));
  ++asker_count_;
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
  if (queue_.empty() || free_queries_ == 0 || next_start() >= scheduled_for_) return;
  scheduled_for_ = next_start();
  home_.post_at(scheduled_for_, [this, time = scheduled_for_] {
    const std::lock_guard lock(mutex_);
    if (time != scheduled_for_) return;
    scheduled_for_ = Time::max();
    start_batch();
    schedule();
  });
}

void Loader::start_batch() {
  Batch batch;
  std::vector<std::string> ids;
  for (; !queue_.empty() && batch.size() < max_batch; queue_.pop_front()) {
    const LoadPtr& load = queue_.front();
    queued_bytes_ -= load->key.size();
    if (!load->replace && all_gave_up(load->askers)) {
      retire(*load);
      continue;
    }
    load->started = true;
    ids.emplace_back(config_.match.id_of(load->key));
    batch.push_back(load);
  }
  if (batch.empty()) return;

  --free_queries_;
  last_start_ = home_.now();
  origin_.load(config_.rows, RowShape::string, std::move(ids),
               [this, batch, began = last_start_](Result<std::vector<Row>> result) {
                 trouble_.note(result);
                 load_time_ = (3 * load_time() + (home_.now() - began)) / 4;
                 home_.post([this, batch, rows = share_rows(std::move(result), batch.size())] {
                   store(batch, rows);
                 });
               });
}

/// Readers are answered only after the store, so that their next command finds the key.
void Loader::store(const Batch& batch, const std::vector<SharedRow>& rows) {
  std::vector<Item> items;
  std::vector<size_t> positions;
  for (size_t at = 0; at < batch.size(); ++at) {
    if (rows[at]->outcome != Row::Outcome::value || rows[at]->respelled) continue;
    const LoadPtr& load = batch[at];
    items.push_back({load->key, rows[at]->text, jittered(config_.load->ttl, config_.jitter),
                     load->replace, [load] { return !load->overtaken; }});
    positions.push_back(at);
  }
  cache_.store(config_.db, std::move(items),
               [this, batch, rows, positions](const std::vector<bool>& stored) {
                 const std::lock_guard lock(mutex_);
                 const Time now = home_.now();
                 for (size_t at = 0; at < positions.size(); ++at) {
                   if (stored[at]) land(*batch[positions[at]], now);
                 }
                 for (size_t at = 0; at < batch.size(); ++at) finish(*batch[at], rows[at], now);
                 ++free_queries_;
                 schedule();
               });
}

void Loader::land(const Load& load, Time now) {
  if (load.overtaken) return;
  landed_.add(load.mark->key(), now);
  on_stored_(load.key, load.replace || load.askers.size() + load.latecomers.size() > 1);
}

void Loader::finish(Load& load, const SharedRow& row, Time now) {
  const bool absent = row->outcome == Row::Outcome::absent;
  const bool may_remember = config_.load->absent_ttl > Millis::zero();
  // An invalidation names the usual spelling of an id, and would never reach another.
  if (absent && may_remember && !load.overtaken &&
      config_.id.is_usual_spelling(config_.match.id_of(load.key))) {
    absent_.add(load.mark->key(), now);
  }
  retire(load);
  deliver(load.askers, row);
  if (!absent || may_remember) return deliver(load.latecomers, row);
  // The row may have been committed since the query began.
  for (Asker& asker : load.latecomers) enlist(load.key, std::move(asker));
}

}  // namespace seawall::proxy
