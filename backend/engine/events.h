#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace seawall::wire {
class Client;
}

namespace seawall::backend {

/// The classes of keyspace notifications, as bits of notify-keyspace-events.
enum class Event : uint16_t {
  generic = 1 << 0,
  string = 1 << 1,
  list = 1 << 2,
  set = 1 << 3,
  hash = 1 << 4,
  sorted_set = 1 << 5,
  expired = 1 << 6,
  evicted = 1 << 7,
  stream = 1 << 8,
  module = 1 << 9,
  new_key = 1 << 10,
  /// Not classes, but the two kinds of channel.
  on_keyspace = 1 << 11,
  on_keyevent = 1 << 12,
  miss = 1 << 13,
};

/// The letter of each Event in notify-keyspace-events, in the order of the bits.
inline constexpr std::string_view event_letters = "g$lshzxetdnKEm";

enum class Change : uint8_t {
  /// The key was written. If that emptied a collection, `deleted` follows.
  stored,
  /// Only its deadline changed.
  deadline,
  /// A client deleted it, or would have if it had existed.
  deleted,
  /// It expired or was evicted.
  dropped,
};

/// Hears of every change to the keyspace, also within transactions and scripts. It is called on
/// any loop's thread, under the key's lock, so it must be quick and must not call the engine.
class KeyObserver {
 public:
  virtual ~KeyObserver() = default;

  /// `client` made the change; it belongs to the calling thread unless it was served while it
  /// blocked. `hash` is `hash_key(key)`.
  virtual void changed(wire::Client& client, uint32_t db, std::string_view key, uint64_t hash,
                       Change change) = 0;
  /// A read found no such key. `key` is the view that its request has.
  virtual void missed(std::string_view key) = 0;
  /// Every key of `db` (of all, if empty) is gone or, after SWAPDB, replaced.
  virtual void flushed(wire::Client& client, std::optional<uint32_t> db) = 0;
};

}  // namespace seawall::backend
