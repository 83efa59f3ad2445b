#include "proxy/guard/confirmer.h"

namespace seawall::proxy {

Confirmer::Confirmer(const RuleConfig& config, Origin& origin, size_t max_queries, Executor& home)
    : config_(config),
      origin_(origin),
      home_(home),
      trouble_(config.match.text(), "confirming absent ids"),
      breaker_(max_queries) {}

bool Confirmer::ask(std::string_view id, Asker asker) {
  const std::lock_guard lock(mutex_);
  if (asker_count_ >= max_askers || queued_bytes_ + id.size() > max_asked_bytes) return false;
  const auto [entry, added] = askers_.try_emplace(std::string(id));
  if (added) {
    queue_.push_back(&entry->first);
    queued_bytes_ += id.size();
  }
  entry->second.push_back(std::move(asker));
  ++asker_count_;
  schedule();
  return true;
}

void Confirmer::schedule() {
  if (scheduled_ || queue_.empty() || !breaker_.can_decide()) return;
  scheduled_ = true;
  home_.post_at(next_start_, [this] { start_lookup(); });
}

void Confirmer::start_lookup() {
  const std::lock_guard lock(mutex_);
  scheduled_ = false;
  if (!breaker_.can_decide()) return;
  const Time now = home_.now();
  std::vector<std::string> ids;
  std::vector<KeyDigest> digests;
  std::vector<std::vector<Asker>> askers;
  for (size_t bytes = 0;
       !queue_.empty() && ids.size() < max_batch_ids && bytes < max_batch_id_bytes;
       queue_.pop_front()) {
    auto entry = askers_.extract(*queue_.front());
    asker_count_ -= entry.mapped().size();
    queued_bytes_ -= entry.key().size();
    if (all_gave_up(entry.mapped())) continue;
    bytes += entry.key().size();
    digests.push_back(hash_key(entry.key()));
    ids.push_back(std::move(entry.key()));
    askers.push_back(std::move(entry.mapped()));
  }
  if (ids.empty()) return;

  if (const auto refusal = breaker_.begin(digests, now)) {
    answer(askers, share_rows(Error(*refusal), askers.size()));
    return schedule();
  }
  next_start_ = now + interval;
  origin_.lookup(config_.rows, std::move(ids),
                 [this, digests = std::move(digests),
                  askers = std::move(askers)](Result<std::vector<Row>> result) {
                   trouble_.note(result);
                   const auto rows = share_rows(std::move(result), askers.size());
                   answer(askers, rows);
                   const std::lock_guard done(mutex_);
                   breaker_.end(digests, failure_of(rows), home_.now());
                   schedule();
                 });
  schedule();
}

void Confirmer::answer(const std::vector<std::vector<Asker>>& askers,
                       const std::vector<SharedRow>& rows) {
  for (size_t at = 0; at < rows.size(); ++at) deliver(askers[at], rows[at]);
}

}  // namespace seawall::proxy
