// What a Context does for the deadlines of hash fields.

#include "backend/commands/context.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/types/hash.h"

namespace seawall::backend {

void Context::note_field_deadline(std::string_view key, Deadline deadline) {
  const uint64_t hash = hash_of(key);
  keyspace.table_for(db, hash).note_field_deadline(hash, deadline);
}

Entry* Context::without_expired_fields(Entry* entry) {
  if (!entry || !entry->is<Hash>() || entry->as<Hash>().earliest_deadline() >= now) [[likely]]
    return entry;
  return replaying ? entry : drop_expired_fields(entry, SIZE_MAX);
}

Entry* Context::drop_expired_fields(Entry* entry, size_t most) {
  thread_local std::unique_ptr<Entry, decltype(&Entry::destroy)> stand_in(nullptr, Entry::destroy);
  const std::string key(entry->key());
  const bool only_hides = hides_expired();
  if (only_hides) stand_in.reset(entry = entry->copy_as(key));
  if (!only_hides) before_write(hash_key(key));
  Hash& hash = entry->as<Hash>();
  std::vector<std::string> names;
  while (hash.earliest_deadline() < now && names.size() < most) {
    hash.erase(names.emplace_back(hash.earliest_field()));
  }
  if (only_hides) return hash.size() > 0 ? entry : nullptr;
  if (logs()) {
    std::vector<std::string_view> effect{"HDEL", key};
    effect.insert(effect.end(), names.begin(), names.end());
    engine.change_log().add_aside(*this, effect);
  }
  ++worker.counts.trimmed_hashes;
  changed(key, Event::hash, "hexpired", Change::dropped);
  if (hash.size() > 0) {
    note_field_deadline(key, hash.earliest_deadline());
    return entry;
  }
  discard(entry);
  notify(key, Event::generic, "del");
  return nullptr;
}

}  // namespace seawall::backend
