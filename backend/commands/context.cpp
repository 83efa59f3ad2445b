#include "backend/commands/context.h"

#include <cmath>

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/messaging/blocking.h"
#include "backend/messaging/interests.h"
#include "backend/messaging/pubsub.h"
#include "backend/messaging/tracking.h"
#include "backend/persistence/snapshot.h"
#include "backend/store/zero_pages.h"

namespace seawall::backend {
namespace {

Result<int64_t> checked_timeout(const Context& ctx, long double milliseconds) {
  if (milliseconds < 0) return Error("ERR timeout is negative");
  if (milliseconds > static_cast<long double>(INT64_MAX - ctx.now)) {
    return Error("ERR timeout is out of range");
  }
  return static_cast<int64_t>(milliseconds);
}

}  // namespace

Error wrong_type() {
  return Error("WRONGTYPE Operation against a key holding the wrong kind of value");
}

Context Context::in_database(uint32_t other) const {
  Context moved = *this;
  moved.db = other;
  return moved;
}

Entry* Context::peek(std::string_view key) {
  const uint64_t hash = hash_of(key);
  Entry* entry = keyspace.table_for(db, hash).entries().find(key, hash);
  if (!entry || entry->deadline() >= now) [[likely]]
    return entry;
  if (replaying) return entry;
  if (!hides_expired()) drop(entry, Event::expired);
  return nullptr;
}

bool Context::hides_expired() const {
  return engine.pause().holds_writes(now) || (config.is_replica() && config.replica_read_only);
}

void Context::before_write(uint64_t hash) const {
  if (keyspace.snapshot) [[unlikely]]
    keyspace.snapshot->preserve(db, hash);
}

Entry* Context::inspect(std::string_view key) {
  Entry* entry = peek(key);
  ++(entry ? worker.counts.hits : worker.counts.misses);
  if (entry) return entry;
  if (KeyObserver* observer = engine.observer()) observer->missed(key);
  notify(key, Event::miss, "keymiss");
  return nullptr;
}

[[gnu::flatten]] Entry* Context::find(std::string_view key) {
  Entry* entry = inspect(key);
  if (entry) touch(entry);
  return entry;
}

Entry* Context::find_to_edit(std::string_view key) {
  if (keyspace.snapshot) [[unlikely]]
    before_write(hash_of(key));
  Entry* entry = peek(key);
  if (entry) touch(entry);
  return entry;
}

void Context::touch(Entry* entry) const {
  const uint32_t usage =
      config.counts_frequency() ? config.frequency.used(entry->usage(), now) : Recency::at(now);
  // Not writing keeps a hot key's line shared between the cores that read it.
  if (usage != entry->usage()) entry->set_usage(usage);
}

size_t Context::prefetch(Args keys, size_t step, std::span<uint64_t> hashes) const {
  hashes = hashes.first(std::min(hashes.size(), keys.size() / step));
  for (size_t index = 0; index < hashes.size(); ++index) {
    const uint64_t hash = hashes[index] = hash_key(keys[index * step]);
    keyspace.table_for(db, hash).entries().prefetch_bucket(hash);
  }
  for (const uint64_t hash : hashes) keyspace.table_for(db, hash).prefetch_entry(hash);
  return hashes.size();
}

void Context::set_usage(Entry* entry, std::optional<int64_t> idle_seconds,
                        std::optional<int64_t> frequency) const {
  if (config.counts_frequency()) {
    if (frequency) entry->set_usage(Frequency::of(*frequency, now));
  } else if (idle_seconds) {
    entry->set_usage(Recency::at(now - std::min(*idle_seconds, Recency::max_idle / 1000) * 1000));
  }
}

Entry* Context::insert(Entry* entry, uint64_t hash) {
  before_write(hash);
  keyspace.note_use(db, Keyspace::stripe_of(hash));
  keyspace.table_for(db, hash).insert(entry, hash);
  entry->set_usage(config.counts_frequency() ? Frequency::of(Frequency::initial, now)
                                             : Recency::at(now));
  notify(entry->key(), Event::new_key, "new");
  return entry;
}

Entry* Context::replace(Entry* old, Entry* entry, uint64_t hash) {
  if (!old) return insert(entry, hash);
  entry->set_usage(old->usage());
  discard(old, hash);
  keyspace.table_for(db, hash).insert(entry, hash);
  return entry;
}

Entry* Context::put(Entry* entry) {
  return replace(find_to_edit(entry->key()), entry, hash_key(entry->key()));
}

Entry* Context::store_string(std::string_view key, Entry* old, std::string_view value,
                             Deadline deadline) {
  const uint64_t hash = hash_of(key);
  before_write(hash);
  // Reshaping keeps the old bytes, which is waste for a long string unless its block is reused.
  const bool reusable = old && old->is_string() &&
                        (old->type() == Type::string || (old->string().size() == value.size() &&
                                                         !old->as<LongString>().is_lent()));
  Entry* entry =
      reusable ? keyspace.table_for(db, hash).reshape_string(old, hash, value.size(), deadline)
               : replace(old, Entry::make_string(key, value.size(), deadline), hash);
  std::copy(value.begin(), value.end(), entry->bytes().data());
  return entry;
}

std::span<char> Context::resize_string(std::string_view key, Entry* old, size_t size) {
  const uint64_t hash = hash_of(key);
  before_write(hash);
  const size_t kept = old ? std::min(old->string().size(), size) : 0;
  Entry* entry = old ? keyspace.table_for(db, hash).reshape_string(old, hash, size, old->deadline())
                     : insert(Entry::make_string(key, size, never), hash);
  const std::span<char> bytes = entry->bytes();
  fill_with_zeros(bytes.subspan(kept));
  return bytes;
}

Status Context::check_string_size(uint64_t size) const {
  if (size <= config.proto_max_bulk_len) return {};
  return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
}

Entry* Context::set_deadline(Entry* entry, Deadline deadline) {
  const uint64_t hash = hash_key(entry->key());
  before_write(hash);
  return keyspace.table_for(db, hash).set_deadline(entry, hash, deadline);
}

bool Context::erase(std::string_view key) {
  Entry* entry = peek(key);
  const uint64_t hash = hash_of(key);
  if (!entry) {
    if (KeyObserver* observer = engine.observer()) {
      observer->changed(client, db, key, hash, Change::deleted);
    }
    return false;
  }
  discard(entry, hash);
  changed(key, Event::generic, "del", Change::deleted);
  return true;
}

void Context::discard(Entry* entry, uint64_t hash) {
  before_write(hash);
  keyspace.table_for(db, hash).extract(entry, hash);
  release(entry);
}

void Context::release(Entry* entry) {
  if (!entry->is_heavy()) return Entry::destroy(entry);
  engine.reclaimer().add(1, entry->memory_usage(), [entry] { Entry::destroy(entry); });
}

[[gnu::noinline]] void Context::drop(Entry* entry, Event why) {
  const uint64_t hash = hash_key(entry->key());
  const bool expired = why == Event::expired;
  before_write(hash);
  if (logs())
    engine.change_log().add_aside(*this, std::array<std::string_view, 2>{"DEL", entry->key()});
  keyspace.table_for(db, hash).extract(entry, hash);
  ++(expired ? worker.counts.expired : worker.counts.evicted);
  changed(entry->key(), why, expired ? "expired" : "evicted", Change::dropped);
  release(entry);
}

void Context::signal(std::string_view key, Change change) {
  const uint64_t hash = hash_of(key);
  ++worker.counts.changes;
  if (!alone) keyspace.note_change(Keyspace::stripe_of(hash));
  if (KeyObserver* observer = engine.observer()) observer->changed(client, db, key, hash, change);
  if (engine.interests().any_in(Keyspace::stripe_of(hash))) [[unlikely]] {
    engine.interests().key_changed(*this, key, hash, change);
  }
  if (engine.tracking().has_broadcasts()) [[unlikely]] {
    engine.tracking().collect(key, change == Change::dropped ? nullptr : &client);
  }
}

void Context::wake(std::string_view key) {
  if (engine.interests().has_waiters(key, hash_of(key))) {
    worker.ready_keys.emplace_back(db, key);
  }
}

void Context::publish_event(std::string_view key, std::string_view name) {
  if (config.keyspace_events & static_cast<uint16_t>(Event::on_keyspace)) {
    engine.pubsub().publish(Topic::channel, fmt::format("__keyspace@{}__:{}", db, key), name);
  }
  if (config.keyspace_events & static_cast<uint16_t>(Event::on_keyevent)) {
    engine.pubsub().publish(Topic::channel, fmt::format("__keyevent@{}__:{}", db, name), key);
  }
}

Outcome Context::park(const Wait& wait) {
  if (!woken_by) TRY(begin_wait(*this, wait));
  return Outcome::parked;
}

Result<int64_t> timeout_from_seconds(const Context& ctx, std::string_view word) {
  const auto seconds = wire::parse_long_double(word);
  if (!seconds) return Error("ERR timeout is not a float or out of range");
  return checked_timeout(ctx, std::ceil(*seconds * 1000));
}

Result<int64_t> timeout_from_milliseconds(const Context& ctx, std::string_view word) {
  const auto milliseconds = wire::parse_integer(word);
  if (!milliseconds) return Error("ERR timeout is not an integer or out of range");
  return checked_timeout(ctx, static_cast<long double>(*milliseconds));
}

}  // namespace seawall::backend
