#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/config/duration.h"
#include "wire/reply.h"
#include "wire/value.h"

/// All that the guard knows of the backend. Nothing here assumes that it answers at once.
namespace seawall::proxy {

enum class ReadKind : uint8_t { get, getex, mget, hget, hmget, hgetall };

/// One of the commands that a rule protects.
struct Read {
  ReadKind kind;
  int db;
  wire::Protocol protocol;
  /// The whole request, with the command's name first.
  std::span<const std::string_view> words;

  std::span<const std::string_view> keys() const {
    return words.subspan(1, kind == ReadKind::mget ? words.size() - 1 : 1);
  }
  bool reads_hash() const { return kind >= ReadKind::hget; }
};

/// What a read found at one key.
struct Found {
  /// In RESP: an element of MGET's reply, or the whole reply of any other read.
  std::string_view reply;
  /// The key does not exist. A nil for a field of a hash that does exist is no miss.
  bool missing = false;
  /// The backend is down, so the key counts as `missing`, and `reply` is that of a miss.
  bool unreachable = false;
};

enum class Change : uint8_t {
  stored,   ///< The key was written, and exists.
  deleted,  ///< A client asked for the key to go, whether or not it existed.
};

/// A value that the gateway itself stores.
struct Item {
  std::string key;
  std::string value;
  std::optional<Millis> ttl;
  /// Otherwise an existing key is left alone.
  bool replace = false;
  /// Asked at the last moment, so that no write through this gateway comes between a yes and the
  /// store. It must not call the Cache.
  std::function<bool()> still_wanted;
  /// Unless this is empty, the key is to be a hash of just these, and `value` is unused.
  std::vector<std::pair<std::string, std::string>> fields;
};

using Words = std::vector<std::string>;

/// The gateway's own calls. They are made on an event loop, and `done` runs on the same one, either
/// within the call or later. What they write is not reported to the guard as a Change.
class Cache {
 public:
  virtual ~Cache() = default;

  /// Whether keys may change without the guard being told.
  virtual bool has_other_writers() const { return false; }
  /// Runs `read`, and gives one Found a key. A refusal is an error reply at every key.
  virtual void look(const Read& read, std::function<void(std::span<const Found>)> done) = 0;
  /// Gives nothing for a key that is missing or has no TTL.
  virtual void time_to_live(int db, std::string key,
                            std::function<void(std::optional<Millis>)> done) = 0;
  /// Says of each item whether it was stored.
  virtual void store(int db, std::vector<Item> items,
                     std::function<void(const std::vector<bool>& stored)> done) = 0;
  /// Runs commands that have one key at most, or are SCAN, in order for any one key. Gives a RESP2
  /// reply for each, which is an error if the backend is down.
  virtual void run(int db, std::vector<Words> commands,
                   std::function<void(std::span<const wire::Value>)> done) = 0;
};

/// The place of a read's reply among its connection's replies. Unless one of these is called, the
/// backend's reply stands. Either call ends the life of the views in that reply's Founds.
class ReplySlot {
 public:
  using Answer = std::function<void(std::string_view reply)>;

  virtual void replace(std::string_view reply) = 0;
  /// Keeps the place, while the connection goes on, until the Answer is called on its thread.
  virtual Answer hold() = 0;

 protected:
  ~ReplySlot() = default;
};

}  // namespace seawall::proxy
