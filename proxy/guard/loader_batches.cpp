#include <algorithm>
#include <map>

#include "proxy/guard/jitter.h"
#include "proxy/guard/loader.h"

/// The way of a Loader's batch: leave the queue, claim shared leases, query, store, answer.
namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration overdue_at_least = 1s;

bool can_be_stored(const Row& row, RowShape shape) {
  return row.outcome == Row::Outcome::value && !row.respelled &&
         (shape == RowShape::string || !row.fields.empty());
}

}  // namespace

std::vector<KeyDigest> Loader::digests_of(const Batch& batch) {
  std::vector<KeyDigest> digests;
  digests.reserve(batch.size());
  for (const LoadPtr& load : batch) digests.push_back(hash_key(load->key));
  return digests;
}

void Loader::start_batch() {
  Batch batch;
  for (size_t bytes = 0; !queue_.empty() && batch.size() < max_batch && bytes < max_batch_id_bytes;
       queue_.pop_front()) {
    const LoadPtr& load = queue_.front();
    queued_bytes_ -= load->key.size();
    if (!load->replace && all_gave_up(load->askers)) {
      retire(*load);
      continue;
    }
    bytes += load->key.size();
    load->started = true;
    load->overtaken = !stores_;
    batch.push_back(load);
  }
  if (batch.empty()) return;

  last_start_ = means_.home.now();
  if (const auto refusal = breaker_.begin(digests_of(batch), last_start_)) {
    const SharedRow error = share_rows(Error(*refusal), 1)[0];
    for (const LoadPtr& load : batch) finish(*load, error);
    return;
  }
  const auto skips_lease = [](const LoadPtr& load) { return load->skips_lease; };
  if (!means_.shared || std::any_of(batch.begin(), batch.end(), skips_lease)) return query(batch);
  means_.home.post([this, batch] { claim(batch); });
}

void Loader::claim(const Batch& batch) {
  using Claim = SharedLeases::Claim;
  std::vector<SharedLeases::Wish> wishes;
  for (const LoadPtr& load : batch) wishes.push_back({load->key, load->replace});
  const Duration overdue_after = std::max(3 * load_time(), overdue_at_least);
  means_.shared->claim(wishes, overdue_after, [this, batch](const std::vector<Claim>& claims) {
    std::map<Claim, Batch> by_claim;
    for (size_t at = 0; at < batch.size(); ++at) {
      batch[at]->claimed = claims[at] == Claim::granted;
      by_claim[claims[at]].push_back(batch[at]);
    }
    leave_to_others(by_claim[Claim::filled], {});
    leave_to_others(by_claim[Claim::held_elsewhere], SharedLeases::poll_interval);
    if (!by_claim[Claim::granted].empty()) return query(by_claim[Claim::granted]);
    const std::lock_guard lock(mutex_);
    breaker_.cancel();
    schedule();
  });
}

void Loader::leave_to_others(const Batch& batch, Duration after) {
  if (batch.empty()) return;
  means_.home.post_at(means_.home.now() + after, [this, batch] {
    const auto none = std::make_shared<const Fetched>(Fetched{{Row::Outcome::error}, false, true});
    const std::lock_guard lock(mutex_);
    for (const LoadPtr& load : batch) finish(*load, none);
  });
}

void Loader::query(const Batch& batch) {
  loaded_ += batch.size();
  std::vector<std::string> ids;
  for (const LoadPtr& load : batch) ids.emplace_back(config_.match.id_of(load->key));
  const auto done = [this, batch, began = means_.home.now()](Result<std::vector<Row>> result) {
    trouble_.note(result);
    if (result.ok()) load_time_ = (3 * load_time() + (means_.home.now() - began)) / 4;
    means_.home.post(
        [this, batch, rows = share_rows(std::move(result), batch.size())] { store(batch, rows); });
  };
  means_.origin.load(config_.rows, config_.load->shape, std::move(ids), done);
}

/// Readers are answered only after the store, so that their next command finds the key.
void Loader::store(const Batch& batch, const std::vector<SharedRow>& rows) {
  std::vector<Item> items;
  Batch storing;
  std::unique_lock lock(mutex_);
  for (size_t at = 0; at < batch.size(); ++at) {
    const LoadPtr& load = batch[at];
    if (!can_be_stored(*rows[at], config_.load->shape) || load->unreachable) continue;
    const Millis ttl = jittered(config_.load->ttl, load->pinned ? 0 : config_.jitter);
    items.push_back({load->key, rows[at]->text, ttl, load->replace,
                     [load] { return !load->overtaken; }, rows[at]->fields});
    storing.push_back(load);
  }
  lock.unlock();
  const auto done = [this, batch, rows, storing](const std::vector<bool>& stored) {
    for (const LoadPtr& load : batch) {
      if (load->claimed) means_.stale_fills.on_shared_load(load->key);
    }
    const std::lock_guard concluding(mutex_);
    for (size_t at = 0; at < storing.size(); ++at) {
      if (stored[at]) land(*storing[at], means_.home.now());
    }
    conclude(batch, rows);
  };
  means_.cache.store(config_.db, std::move(items), done);
}

void Loader::conclude(const Batch& batch, const std::vector<SharedRow>& rows) {
  const Time now = means_.home.now();
  for (size_t at = 0; at < batch.size(); ++at) {
    if (!batch[at]->overtaken) remember(*batch[at], rows[at], now);
    finish(*batch[at], rows[at]);
  }
  breaker_.end(digests_of(batch), failure_of(rows), now);
  schedule();
}

void Loader::land(const Load& load, Time now) {
  if (load.overtaken) return;
  landed_.add(load.mark->key(), now);
  on_stored_(load.key, load.replace || load.askers.size() + load.latecomers.size() > 1);
}

void Loader::remember(const Load& load, const SharedRow& row, Time now) {
  if (can_be_stored(*row, config_.load->shape)) {
    if (load.unreachable) means_.outage.keep(load.key, row, config_.load->ttl);
    if (config_.load->stale_if_error > Millis::zero()) last_values_.keep(load.key, row, now);
  }
  if (row->outcome != Row::Outcome::absent) return;
  last_values_.drop(load.mark->key());
  // An invalidation names the usual spelling of an id, and would never reach another.
  if (config_.load->absent_ttl > Millis::zero() &&
      config_.id.is_usual_spelling(config_.match.id_of(load.key))) {
    absent_.add(load.mark->key(), now);
  }
}

void Loader::finish(Load& load, const SharedRow& row) {
  retire(load);
  const bool answers_latecomers =
      row->outcome != Row::Outcome::absent || config_.load->absent_ttl > Millis::zero();
  const size_t answered = load.askers.size() + (answers_latecomers ? load.latecomers.size() : 0);
  if (row->outcome != Row::Outcome::error && answered > 1) coalesced_ += answered - 1;
  deliver(load.askers, row);
  if (answers_latecomers) return deliver(load.latecomers, row);
  // The row may have been committed since the query began.
  for (Asker& asker : load.latecomers) enlist(load.key, std::move(asker));
}

}  // namespace seawall::proxy
