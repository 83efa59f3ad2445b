#include "proxy/guard/leases.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr Duration release_interval = 100ms;
constexpr Duration peek_interval = 20ms;
/// Longer than a miss takes from the backend to the guard.
constexpr Duration store_remembered = 1s;
constexpr uint32_t several_nils = 3;
constexpr size_t max_holders = 32;

}  // namespace

bool Leases::stored_since(KeyDigest key, uint64_t& seen) const {
  const Entry* entry = find(key);
  return entry && !entry->open && std::exchange(seen, entry->store_serial) < entry->store_serial;
}

bool Leases::is_open(KeyDigest key) const {
  const Entry* entry = find(key);
  return entry && entry->open;
}

bool Leases::worth_waiting_for(KeyDigest key, Time now) const {
  const Entry* entry = find(key);
  return entry && entry->open && !is_futile(*entry, now) && now < entry->last_nil + overdue_after();
}

void Leases::wait(KeyDigest key, Waiter& waiter, Time now) {
  Entry& entry = entries_.at(key);
  waiter.waiting_since = now;
  entry.waiters.push_back(waiter);
  entry.busy = true;
  if (!entry.in_contended.is_linked()) contended_.push_back(entry);
}

void Leases::watch(KeyDigest key, Waiter& waiter, Time now) {
  if (Entry* entry = find_or_add(key, now)) entry->watchers.push_back(waiter);
}

void Leases::grant(KeyDigest key, const Holder& holder, Time now, bool busy) {
  sampled_ = true;
  Entry* entry = find_or_add(key, now);
  if (!entry) return;
  if (!entry->open) {
    entry->open = true;
    entry->busy = busy;
    entry->nils = 0;
    entry->first_nil = now;
    entry->futile_from = Time::max();
    move(*entry, young_, now);
  }
  entry->last_nil = now;
  if (++entry->nils == several_nils) entry->futile_from = now + config_.max_wait;
  if (is_futile(*entry, now)) {
    entry->holders.clear();
  } else if (entry->holders.size() < max_holders) {
    entry->holders.push_back(holder);
  }
}

void Leases::add_holder(KeyDigest key, const Holder& holder) {
  const auto found = entries_.find(key);
  if (found == entries_.end() || !found->second.open) return;
  if (found->second.holders.size() < max_holders) found->second.holders.push_back(holder);
}

bool Leases::is_futile(KeyDigest key, Time now) const {
  const Entry* entry = find(key);
  return entry && entry->open ? is_futile(*entry, now) : record_.is_futile();
}

Leases::Fill Leases::store(KeyDigest key, Time now) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return {};
  Entry& entry = found->second;
  entry.store_serial = ++stores_;
  entry.store_expected_until = {};
  if (entry.settling && !entry.open) return {entry.store_answered, entry.busy, false, true};

  entry.store_answered = entry.nils > 0;
  if (entry.store_answered) --entry.nils;
  close(entry, now);
  entry.settling = entry.store_answered || !entry.watchers.empty();
  return {entry.store_answered, entry.busy, entry.settling};
}

void Leases::expect_store(KeyDigest key, Time now) {
  const auto found = entries_.find(key);
  if (found != entries_.end()) found->second.store_expected_until = now + store_remembered;
}

void Leases::close(KeyDigest key, Time now) {
  const auto found = entries_.find(key);
  if (found == entries_.end() || !found->second.open) return;
  if (now < found->second.store_expected_until) return;
  found->second.store_serial = ++stores_;
  close(found->second, now);
  settle(key);
}

void Leases::close(Entry& entry, Time now) {
  if (!std::exchange(entry.open, false)) return;
  record_.filled(std::min<Duration>(now - entry.first_nil, config_.max_wait), now);
  entry.holders.clear();
  move(entry, closed_, now);
}

void Leases::peek(Time now) {
  if (now < next_peek_) return;
  next_peek_ = now + peek_interval;
  for (Entry& entry : contended_) {
    if (entry.open && !entry.waiters.empty()) entry.waiters.front().peek();
  }
}

void Leases::settle(KeyDigest key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  found->second.settling = false;
  wake_all(found->second.waiters);
  wake_all(found->second.watchers);
}

void Leases::tick(Time now) {
  sampled_ = false;
  const Duration patience = std::min(config_.max_wait, config_.lease_ttl);
  while (!young_.empty() && now >= young_.front().aged_from + patience) {
    Entry& entry = young_.front();
    record_.unfilled(now);
    entry.holders.clear();
    move(entry, old_, entry.first_nil);
  }
  for (auto next = contended_.begin(); next != contended_.end();) {
    Entry& entry = *next++;
    if (entry.open) release_waiters(entry, now);
    if (entry.waiters.empty()) entry.in_contended.unlink();
  }
  forget_older(old_, config_.lease_ttl, now);
  forget_older(closed_, store_remembered, now);
}

Duration Leases::overdue_after() const {
  return std::min<Duration>(record_.overdue_after(), config_.lease_ttl);
}

const Leases::Entry* Leases::find(KeyDigest key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

/// A full table gives up what matters least. It keeps young leases, which must live to be judged.
Leases::Entry* Leases::find_or_add(KeyDigest key, Time now) {
  if (entries_.size() >= max_keys && !entries_.contains(key)) {
    AgeList& victims = closed_.empty() ? old_ : closed_;
    if (victims.empty()) return nullptr;
    Entry& victim = victims.front();
    if (victim.has_readers()) {
      move(victim, victims, now);
      return nullptr;
    }
    entries_.erase(victim.mark.key());
  }
  const auto [place, added] = entries_.try_emplace(key, marks_, key);
  if (added) move(place->second, closed_, now);
  return &place->second;
}

void Leases::move(Entry& entry, AgeList& list, Time now) {
  entry.in_age.unlink();
  entry.aged_from = now;
  list.push_back(entry);
}

void Leases::forget_older(AgeList& list, Duration age, Time now) {
  while (!list.empty() && now >= list.front().aged_from + age) {
    Entry& entry = list.front();
    if (entry.has_readers() || (entry.open && now < entry.last_nil + age)) {
      move(entry, list, entry.has_readers() ? now : entry.last_nil);
    } else {
      entries_.erase(entry.mark.key());
    }
  }
}

void Leases::release_waiters(Entry& entry, Time now) {
  if (is_futile(entry, now)) return wake_all(entry.waiters);
  if (entry.waiters.empty()) return;
  if (now >= entry.last_nil + overdue_after()) return wake_first(entry.waiters);
  if (now < entry.last_release + release_interval) return;
  for (Waiter& waiter : entry.waiters) {
    if (now < waiter.waiting_since + release_interval) return;
    if (!waiter.connection_holds_lease()) continue;
    entry.last_release = now;
    waiter.released = true;
    waiter.at_key.unlink();
    return waiter.wake();
  }
}

bool Leases::is_futile(const Entry& entry, Time now) const {
  return record_.is_futile() || now >= entry.futile_from;
}

}  // namespace seawall::proxy
