#include "proxy/guard/early_refresh.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_question_after = 20ms;
/// A TTL may come in a command of its own, a round trip after the value.
constexpr Duration ttl_expected_within = 200ms;
/// Time for the hits that show a key to be busy, and for pauses, beyond the fill itself.
constexpr Duration margin = 200ms;
constexpr Duration too_short_to_sleep = 10ms;
constexpr Millis longest_sleep = 24h;
constexpr int busy_hits = 2;

}  // namespace

void EarlyRefresh::follow(std::string_view key, bool busy, Time now) {
  const KeyDigest digest = hash_key(key);
  forget(digest);
  if (key.size() > max_key_bytes || entries_.size() >= (busy ? max_keys : max_keys / 2)) return;
  Entry& entry = entries_.try_emplace(digest, followed_, digest).first->second;
  entry.key = key;
  entry.filled_at = now;
  entry.serial = ++fills_;
  entry.appointment = agenda_.emplace(now + first_question_after, digest);
}

void EarlyRefresh::forget(KeyDigest key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  if (const auto& appointment = found->second.appointment) agenda_.erase(*appointment);
  entries_.erase(found);
}

void EarlyRefresh::forget_all() {
  entries_.clear();
  agenda_.clear();
}

std::vector<EarlyRefresh::Question> EarlyRefresh::tick(Time now) {
  std::vector<Question> questions;
  while (next_tick() <= now) {
    const KeyDigest digest = agenda_.extract(agenda_.begin()).mapped();
    Entry& entry = entries_.at(digest);
    entry.appointment.reset();
    entry.due.reset();
    entry.spent = false;
    questions.push_back({entry.key, entry.serial});
  }
  return questions;
}

void EarlyRefresh::learn(const Question& question, std::optional<Millis> ttl, Duration fill_time,
                         Time now) {
  const KeyDigest digest = hash_key(question.key);
  const auto found = entries_.find(digest);
  if (found == entries_.end() || found->second.serial != question.serial) return;
  Entry& entry = found->second;

  if (!ttl) {
    if (now >= entry.filled_at + ttl_expected_within) return forget(digest);
    entry.appointment = agenda_.emplace(entry.filled_at + ttl_expected_within, digest);
    return;
  }
  const Time expiry = now + std::min(*ttl, longest_sleep);
  const Duration lead = std::min(3 * fill_time + margin, (expiry - entry.filled_at) / 2);
  if (expiry - lead > now + too_short_to_sleep) {
    entry.appointment = agenda_.emplace(expiry - lead, digest);
    return;
  }
  entry.hits = 0;
  entry.due.emplace(due_, digest);
  entry.appointment = agenda_.emplace(expiry + too_short_to_sleep, digest);
}

bool EarlyRefresh::hit(KeyDigest key) {
  const auto found = entries_.find(key);
  if (found == entries_.end() || !found->second.due || found->second.spent) return false;
  return ++found->second.hits >= busy_hits;
}

void EarlyRefresh::spend(KeyDigest key, bool stays_due) {
  Entry& entry = entries_.at(key);
  entry.spent = true;
  if (!stays_due) entry.due.reset();
}

bool EarlyRefresh::is_spent(KeyDigest key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.spent;
}

}  // namespace seawall::proxy
