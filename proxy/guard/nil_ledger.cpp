#include "proxy/guard/nil_ledger.h"

namespace seawall::proxy {

void NilLedger::add_nil(Key key, Time now, Duration ttl) {
  const size_t set = set_of(key);
  const std::lock_guard lock(locks_[set]);
  const std::optional<size_t> known = find(key);
  const size_t way = known ? *known : make_room(set, now);
  Entry& entry = entry_at(set, way);
  if (!known || now >= entry.expiry) entry = {.db = key.db};
  // After a store a lone nil starts a new round, and says nothing of the ones left over.
  const bool is_lone = !entry.awaits_store && now >= entry.doubtful_until;
  if (is_lone && now >= entry.surplus_expiry) entry.nils = 0;
  if (!is_lone || entry.nils == 0) entry.surplus_expiry = now + ttl;
  entry.awaits_store = true;
  entry.expiry = now + ttl;
  ++entry.nils;
  tags_[set].of_way[way] = tag_of(key);
}

void NilLedger::add_delete(Key key) {
  if (!find(key)) return;
  const std::lock_guard lock(locks_[set_of(key)]);
  if (const auto way = find(key)) entry_at(set_of(key), *way).doubt();
}

void NilLedger::add_flush(std::optional<int> db) {
  for (size_t set = 0; set < sets; ++set) {
    for (size_t way = 0; way < ways; ++way) {
      if (tags_[set].of_way[way] == 0) continue;
      const std::lock_guard lock(locks_[set]);
      Entry& entry = entry_at(set, way);
      if (db.value_or(entry.db) == entry.db) entry.doubt();
    }
  }
}

NilLedger::Match NilLedger::add_store(Key key, const Executor& clock, bool continues) {
  if (!find(key)) return Match::none;
  const size_t set = set_of(key);
  const std::lock_guard lock(locks_[set]);
  const auto way = find(key);
  if (!way) return Match::none;
  Entry& entry = entry_at(set, *way);
  const Time now = clock.now();
  entry.awaits_store = false;
  if (now >= entry.expiry || (!continues && --entry.nils == 0)) tags_[set].of_way[*way] = 0;
  if (now >= entry.expiry) return Match::none;
  return now < entry.doubtful_until ? Match::doubtful : Match::fresh;
}

std::optional<size_t> NilLedger::find(Key key) const {
  for (size_t way = 0; way < ways; ++way) {
    if (tags_[set_of(key)].of_way[way] == tag_of(key)) return way;
  }
  return std::nullopt;
}

size_t NilLedger::make_room(size_t set, Time now) {
  const auto worth = [&](size_t way) {
    const Entry& entry = entry_at(set, way);
    return std::pair(now < entry.doubtful_until, entry.expiry);
  };
  size_t least = 0;
  for (size_t way = 0; way < ways; ++way) {
    if (tags_[set].of_way[way] == 0) return way;
    if (worth(way) < worth(least)) least = way;
  }
  return least;
}

}  // namespace seawall::proxy
