#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace seawall::wire {

/// A request's words. The first is the command's name.
using Args = std::span<const std::string_view>;

/// What Redis's COMMAND calls flags, then those that only Seawall has.
namespace flag {
enum : uint32_t {
  write = 1 << 0,
  readonly = 1 << 1,
  denyoom = 1 << 2,
  admin = 1 << 3,
  pubsub = 1 << 4,
  noscript = 1 << 5,
  blocking = 1 << 6,
  loading = 1 << 7,
  stale = 1 << 8,
  skip_monitor = 1 << 9,
  skip_slowlog = 1 << 10,
  asking = 1 << 11,
  fast = 1 << 12,
  no_auth = 1 << 13,
  no_mandatory_keys = 1 << 14,
  no_async_loading = 1 << 15,
  no_multi = 1 << 16,
  allow_busy = 1 << 17,
  /// Not a write, yet it may have effects: it waits while writes are paused.
  may_replicate = 1 << 18,
  /// Runs alone, behind the store's global gate.
  exclusive = 1 << 19,
};
}  // namespace flag

/// ACL categories, in the order of `category_names`.
namespace category {
enum : uint32_t {
  keyspace = 1 << 0,
  read = 1 << 1,
  write = 1 << 2,
  set = 1 << 3,
  sortedset = 1 << 4,
  list = 1 << 5,
  hash = 1 << 6,
  string = 1 << 7,
  bitmap = 1 << 8,
  hyperloglog = 1 << 9,
  geo = 1 << 10,
  stream = 1 << 11,
  pubsub = 1 << 12,
  admin = 1 << 13,
  fast = 1 << 14,
  slow = 1 << 15,
  blocking = 1 << 16,
  dangerous = 1 << 17,
  connection = 1 << 18,
  transaction = 1 << 19,
  scripting = 1 << 20,
};
}  // namespace category

inline constexpr std::array<std::string_view, 21> category_names{
    "keyspace", "read",   "write",       "set",       "sortedset",  "list",        "hash",
    "string",   "bitmap", "hyperloglog", "geo",       "stream",     "pubsub",      "admin",
    "fast",     "slow",   "blocking",    "dangerous", "connection", "transaction", "scripting"};

/// What a command does with a key.
namespace key_use {
enum : uint16_t {
  read_only = 1 << 0,
  read_write = 1 << 1,
  overwrite = 1 << 2,
  remove = 1 << 3,
  access = 1 << 4,
  update = 1 << 5,
  insert = 1 << 6,
  erase = 1 << 7,
  /// A shard channel: routed as a key is, but not one.
  not_key = 1 << 8,

  changes = read_write | overwrite | remove,
};
}  // namespace key_use

/// Where some of a command's keys stand among its arguments.
struct KeySpec {
  enum class Find : uint8_t {
    none,
    /// From `first` to `last` (from the end if negative), by `step`.
    range,
    /// As many as the number at `first`, right after it.
    counted,
    /// The first half of what follows STREAMS.
    streams,
    /// After the last STORE or STOREDIST among the options, which start at `first`.
    stored,
    /// MIGRATE's key, or all that follow KEYS.
    migrated,
  };

  uint16_t use = 0;
  Find find = Find::none;
  int8_t first = 0;
  int8_t last = 0;
  int8_t step = 1;
};

/// Where a gateway sends a command when its backend is remote.
enum class Route : uint8_t {
  /// To the one node that has its keys; to any node if it has none.
  key,
  /// Split by key, and merged in order.
  split,
  /// To every shard, and merged.
  shards,
  /// On a connection that the client has to itself.
  pinned,
  /// Answered by the gateway.
  local,
};

/// One row of the command table. A subcommand is named "config|get" and follows its container.
struct Command {
  std::string_view name;
  /// How many words a request has; if negative, at least that many.
  int8_t arity = 0;
  uint32_t flags = 0;
  /// Those that the flags do not imply; see `all_categories`.
  uint32_t categories = 0;
  Route route = Route::key;
  std::array<KeySpec, 2> keys{};
  /// The row's index in the table.
  uint16_t id = 0;
  uint16_t subcommands = 0;

  constexpr bool is(uint32_t any_flag) const { return (flags & any_flag) != 0; }
  constexpr bool is_subcommand() const { return name.find('|') != std::string_view::npos; }
  constexpr bool has_keys() const { return keys[0].find != KeySpec::Find::none; }
  /// Whether its one key is its first argument.
  constexpr bool has_single_key() const {
    return keys[0].find == KeySpec::Find::range && keys[0].last == 1 &&
           keys[1].find == KeySpec::Find::none;
  }
  constexpr bool accepts(size_t words) const {
    return arity >= 0 ? words == static_cast<size_t>(arity) : words >= static_cast<size_t>(-arity);
  }
  /// The rows of its subcommands.
  std::span<const Command> children() const { return {this + 1, subcommands}; }
  uint32_t all_categories() const;
};

/// The id of the row that stands for every command that the table lacks.
inline constexpr uint16_t unknown_command_id = 0;

/// The table, by id.
std::span<const Command> all_commands();
/// The row for a request, in any letter case. An unknown subcommand gives its container's row.
const Command& find_command(Args args);
/// The row with this full name, such as "get" or "CONFIG|GET"; null if there is none.
const Command* command_named(std::string_view name);

}  // namespace seawall::wire
