#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "backend/commands/handler.h"
#include "backend/config/config.h"
#include "backend/engine/events.h"
#include "backend/store/keyspace.h"

namespace seawall::backend {

class Engine;
struct Worker;

Error wrong_type();

/// What a blocking command waits for.
struct Wait {
  Args keys;
  /// The handler runs again when one of the keys is written and has this type.
  Type type = Type::list;
  /// In milliseconds, 0 for no end. When it is over, the client gets a null array.
  int64_t timeout = 0;
  /// The words to run again, if they differ from the request's.
  Args retry;
  /// If not empty, the error that ends the wait when a key is deleted or changes its type.
  std::string_view error_if_gone;
};

/// A handler's view of the store: one database at one instant. It may touch the keys that the
/// command table finds in its request, in any database; any key only if `alone`.
///
/// A look-up never returns an expired key. Entry pointers and string views last until that key is
/// next written; pointers to collections last until it is erased or replaced. After a write, call
/// `changed` once for each key.
class Context {
 public:
  Engine& engine;
  Worker& worker;
  wire::Client& client;
  const Config& config;
  Keyspace& keyspace;
  uint32_t db = 0;
  /// Unix milliseconds; it stands still during a command, a transaction or a script.
  Deadline now = 0;
  /// No other command is running, so no lock is needed.
  bool alone = false;
  bool in_transaction = false;
  bool in_script = false;
  /// When a parked command runs again: the key that was written.
  std::optional<std::string_view> woken_by;
  /// The running request's words.
  Args words;
  /// A view whose hash is known, if that is not 0, which spares its look-ups the hashing.
  std::string_view hashed_key;
  uint64_t key_hash = 0;
  /// The command comes from a log, whose writer alone decides what has expired.
  bool replaying = false;

  const TypeLimits& limits() const { return config.types; }
  Context in_database(uint32_t other) const;
  /// Whether giving a key this deadline deletes it.
  bool has_passed(Deadline deadline) const { return deadline <= now && !replaying; }

  /// To read: counts as a hit or a miss, and as a use.
  Entry* find(std::string_view key);
  /// To write: counts as a use.
  Entry* find_to_edit(std::string_view key);
  /// To read about the key: counts as a hit or a miss only.
  Entry* inspect(std::string_view key);
  /// Counts as nothing.
  Entry* peek(std::string_view key);

  /// Null for a missing key; WRONGTYPE for another type.
  template <class T>
  Result<const T*> read(std::string_view key) {
    return value_of<const T>(current<T>(find(key)));
  }
  template <class T>
  Result<T*> edit(std::string_view key) {
    return value_of<T>(current<T>(find_to_edit(key)));
  }
  /// Makes a missing key, with an empty collection that the handler must fill.
  template <class T>
  Result<T*> edit_or_create(std::string_view key) {
    Entry* entry = current<T>(find_to_edit(key));
    return value_of<T>(entry ? entry : insert(Entry::make(key, T()), hash_of(key)));
  }
  /// Replaces whatever the key holds, and its deadline.
  template <class T>
  T& store(std::string_view key, T value) {
    return put(Entry::make(key, std::move(value)))->template as<T>();
  }

  /// Null for a missing key; WRONGTYPE unless it holds a string.
  Result<Entry*> read_string(std::string_view key) { return string_of(find(key)); }
  Result<Entry*> edit_string(std::string_view key) { return string_of(find_to_edit(key)); }
  /// Replaces what the key holds, `old` being what a look-up has just found. `value` must not be a
  /// view of the old value.
  Entry* store_string(std::string_view key, Entry* old, std::string_view value, Deadline deadline);
  /// Makes the string `old` (a new one if null) `size` bytes long, and returns them. New bytes are
  /// zero; the deadline stays.
  std::span<char> resize_string(std::string_view key, Entry* old, size_t size);
  /// Redis's error for a string that would be longer than proto-max-bulk-len.
  Status check_string_size(uint64_t size) const;

  /// Adds an entry in the place of whatever has its key.
  Entry* put(Entry* entry);
  /// Returns the entry, which may have moved.
  Entry* set_deadline(Entry* entry, Deadline deadline);
  /// For RESTORE; each is ignored unless the eviction policy keeps it.
  void set_usage(Entry* entry, std::optional<int64_t> idle_seconds,
                 std::optional<int64_t> frequency) const;
  /// Deletes the key, with `changed` and the "del" event. Says whether it was there.
  bool erase(std::string_view key);
  /// Takes an entry out of the store and frees it, and tells nobody.
  void discard(Entry* entry) { discard(entry, hash_key(entry->key())); }
  /// Removes a key that has expired or is evicted, and tells of it.
  void drop(Entry* entry, Event why);
  /// The same for up to `most` fields of a hash. Null if that was the end of the key.
  Entry* drop_expired_fields(Entry* entry, size_t most);
  /// Call when a field of a stored hash was given a deadline.
  void note_field_deadline(std::string_view key, Deadline deadline);

  /// Tells transactions, tracking clients, blocked clients and the observer, then notifies.
  void changed(std::string_view key, Event event, std::string_view name,
               Change change = Change::stored) {
    signal(key, change);
    notify(key, event, name);
  }
  /// The two halves of `changed`, for the few commands that need one alone.
  void signal(std::string_view key, Change change = Change::stored);
  void notify(std::string_view key, Event event, std::string_view name) {
    if (config.keyspace_events & static_cast<uint16_t>(event)) [[unlikely]]
      publish_event(key, name);
  }
  /// Has the key's blocked clients look again, though its value has not changed.
  void wake(std::string_view key);

  /// For a write that calls `signal` for no key; without either, it is neither logged nor saved.
  void count_change();
  /// Whether there is a change log.
  bool logs() const;
  /// Has the log take this effect, and not the running command's own words.
  void log_as(Args effect);
  void log_as(std::initializer_list<std::string_view> effect) { log_as(Args(effect)); }
  /// The same, with the effects that store a string or a field as it is now, with its deadline.
  void log_string(const Entry& entry);
  void log_field(std::string_view key, const Hash& hash, std::string_view field);

  /// If not, a blocking command answers as if its time were over.
  bool can_park() const { return !in_transaction && !in_script; }
  /// Return this, having written nothing.
  Outcome park(const Wait& wait);

  /// Calls `visit` with a pointer to every `step`th word, each a key, after starting to load their
  /// entries a group at a time, so that the cache misses overlap.
  template <class Visit>
  void for_each_prefetched(Args words_with_keys, size_t step, Visit visit) {
    std::array<uint64_t, 16> hashes{};
    for (Args rest = words_with_keys; !rest.empty();) {
      const size_t count = prefetch(rest, step, hashes);
      for (size_t index = 0; index < count; ++index, rest = rest.subspan(step)) {
        hashed_key = rest.front();
        key_hash = hashes[index];
        visit(rest.data());
      }
    }
  }

  /// Holds a stripe, for work that has no keys of its own and so holds none.
  std::unique_lock<SpinLock> lock_stripe(size_t stripe) const {
    return alone ? std::unique_lock<SpinLock>() : std::unique_lock(keyspace.lock(stripe));
  }
  uint64_t hash_of(std::string_view key) const {
    const bool known = key.data() == hashed_key.data() && key.size() == hashed_key.size();
    return known && key_hash != 0 ? key_hash : hash_key(key);
  }

 private:
  template <class T>
  static Result<T*> value_of(Entry* entry) {
    if (!entry) return static_cast<T*>(nullptr);
    if (!entry->is<std::remove_const_t<T>>()) return wrong_type();
    return &entry->as<T>();
  }
  static Result<Entry*> string_of(Entry* entry) {
    if (entry && !entry->is_string()) return wrong_type();
    return entry;
  }

  template <class T>
  Entry* current(Entry* entry) {
    return std::is_same_v<T, Hash> ? without_expired_fields(entry) : entry;
  }

  Entry* without_expired_fields(Entry* entry);
  /// While writes are paused, and on a read-only replica, what has expired is hidden but stays.
  bool hides_expired() const;
  void before_write(uint64_t hash) const;
  Entry* insert(Entry* entry, uint64_t hash);
  Entry* replace(Entry* old, Entry* entry, uint64_t hash);
  void discard(Entry* entry, uint64_t hash);
  void release(Entry* entry);
  void touch(Entry* entry) const;
  size_t prefetch(Args keys, size_t step, std::span<uint64_t> hashes) const;
  void publish_event(std::string_view key, std::string_view name);
};

/// The timeout of a blocking command in milliseconds: from seconds with decimals, as BLPOP takes
/// it, or from whole milliseconds, as XREAD does.
Result<int64_t> timeout_from_seconds(const Context& ctx, std::string_view word);
Result<int64_t> timeout_from_milliseconds(const Context& ctx, std::string_view word);

}  // namespace seawall::backend
