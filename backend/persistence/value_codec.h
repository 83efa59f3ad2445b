#pragma once

#include <string>
#include <variant>

#include "backend/persistence/rdb_io.h"
#include "backend/types/filter.h"
#include "backend/types/hash.h"
#include "backend/types/limits.h"
#include "backend/types/list.h"
#include "backend/types/set.h"
#include "backend/types/sorted_set.h"
#include "backend/types/stream.h"

/// Values as RDB files and DUMP payloads hold them.
namespace seawall::backend::rdb {

/// What is written, and what Redis 7.0 reads.
constexpr uint16_t version = 10;
/// Valkey 9 numbers its versions, and its newer formats, apart from Redis.
constexpr uint16_t valkey_version = 80;
/// Up to that of Redis 8.8.
constexpr bool is_known_version(uint64_t number) {
  return number <= 14 || number == valkey_version;
}

enum class Format : uint16_t {
  string = 0,
  list = 1,
  set = 2,
  sorted_set_text_scores = 3,
  hash = 4,
  sorted_set = 5,
  draft_module = 6,
  module = 7,
  hash_zipmap = 9,
  list_ziplist = 10,
  set_intset = 11,
  sorted_set_ziplist = 12,
  hash_ziplist = 13,
  list_of_ziplists = 14,
  stream_1 = 15,
  hash_listpack = 16,
  sorted_set_listpack = 17,
  list_of_listpacks = 18,
  stream_2 = 19,
  set_listpack = 20,
  stream_3 = 21,
  draft_hash_with_deadlines = 22,
  draft_hash_listpack_with_deadlines = 23,
  hash_with_deadlines = 24,
  hash_listpack_with_deadlines = 25,
  stream_4 = 26,
  stream_5 = 27,
  array = 28,
  valkey_hash_with_deadlines = 0x100 | 22,
};

constexpr Format to_format(uint8_t byte, uint16_t in_version) {
  return static_cast<Format>(in_version == valkey_version && byte >= 22 ? 0x100 | byte : byte);
}

using Value = std::variant<std::string, List, Set, Hash, SortedSet, Stream, Filter>;

inline constexpr std::string_view empty_collection = "a collection is empty";
Error foreign_module(uint64_t id);

/// Fails on damage, on a repeated member or field, and on an empty collection other than a stream.
Result<Value> read_value(Reader& in, Format format, const TypeLimits& limits);

/// The format in which `write_value` writes a value.
template <class T>
constexpr Format format_of(const T& /*value*/) {
  return std::same_as<T, List>        ? Format::list
         : std::same_as<T, Set>       ? Format::set
         : std::same_as<T, SortedSet> ? Format::sorted_set
         : std::same_as<T, Stream>    ? Format::stream_2
         : std::same_as<T, Filter>    ? Format::module
                                      : Format::string;
}
inline Format format_of(const Hash& hash) {
  return hash.has_deadlines() ? Format::hash_with_deadlines : Format::hash;
}

void write_value(Writer& out, std::string_view text);
void write_value(Writer& out, const List& list);
void write_value(Writer& out, const Set& set);
void write_value(Writer& out, const Hash& hash);
void write_value(Writer& out, const SortedSet& set);
void write_value(Writer& out, const Stream& stream);
void write_value(Writer& out, const Filter& filter);

/// The version and the checksum that end a payload.
void add_footer(std::string& payload);
std::string_view without_footer(std::string_view payload);

/// A DUMP payload: the format, the value, the version and a checksum.
template <class T>
std::string dump(const T& value) {
  std::string payload;
  Writer out(payload);
  out.byte(static_cast<uint8_t>(format_of(value)));
  write_value(out, value);
  add_footer(payload);
  return payload;
}

/// Whether a payload has a known version and the right checksum.
bool is_intact(std::string_view payload);
/// The value of an intact payload.
Result<Value> restore(std::string_view payload, const TypeLimits& limits,
                      const Allowance* allowance = nullptr);

}  // namespace seawall::backend::rdb
