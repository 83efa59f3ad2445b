#pragma once

#include <string>
#include <variant>

#include "backend/persistence/rdb_io.h"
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

enum class Format : uint8_t {
  string = 0,
  list = 1,
  set = 2,
  sorted_set_text_scores = 3,
  hash = 4,
  sorted_set = 5,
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
};

using Value = std::variant<std::string, List, Set, Hash, SortedSet, Stream>;

/// Fails on damage, on a repeated member or field, and on an empty collection other than a stream.
Result<Value> read_value(Reader& in, Format format, const TypeLimits& limits);

/// The format in which `write_value` writes a type.
template <class T>
constexpr Format format_of = std::same_as<T, List>        ? Format::list
                             : std::same_as<T, Set>       ? Format::set
                             : std::same_as<T, Hash>      ? Format::hash
                             : std::same_as<T, SortedSet> ? Format::sorted_set
                             : std::same_as<T, Stream>    ? Format::stream_2
                                                          : Format::string;

void write_value(Writer& out, std::string_view text);
void write_value(Writer& out, const List& list);
void write_value(Writer& out, const Set& set);
void write_value(Writer& out, const Hash& hash);
void write_value(Writer& out, const SortedSet& set);
void write_value(Writer& out, const Stream& stream);

/// The version and the checksum that end a payload.
void add_footer(std::string& payload);
std::string_view without_footer(std::string_view payload);

/// A DUMP payload: the format, the value, the version and a checksum.
template <class T>
std::string dump(const T& value) {
  std::string payload;
  Writer out(payload);
  out.byte(static_cast<uint8_t>(format_of<T>));
  write_value(out, value);
  add_footer(payload);
  return payload;
}

/// Whether a payload has a known version and the right checksum.
bool is_intact(std::string_view payload);
/// The value of an intact payload.
Result<Value> restore(std::string_view payload, const TypeLimits& limits);

}  // namespace seawall::backend::rdb
