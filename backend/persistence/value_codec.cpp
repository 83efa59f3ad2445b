#include "backend/persistence/value_codec.h"

#include <cmath>

#include "backend/persistence/compact_formats.h"
#include "backend/persistence/filter_codec.h"
#include "backend/persistence/stream_codec.h"

namespace seawall::backend::rdb {
namespace {

constexpr size_t footer_size = 10;

Error repeated() { return fail("a collection holds the same name twice"); }

// The sinks take the strings of a collection one or two at a time, whatever its format.

struct ListSink {
  static constexpr size_t strings_each = 1;
  List value;

  Status add(const std::string_view* strings, const TypeLimits& /*limits*/) {
    value.push(End::back, strings[0]);
    return {};
  }
};

struct SetSink {
  static constexpr size_t strings_each = 1;
  Set value;

  Status add(const std::string_view* strings, const TypeLimits& limits) {
    if (!value.add(strings[0], limits.set_integers)) return repeated();
    return {};
  }
};

struct HashSink {
  static constexpr size_t strings_each = 2;
  Hash value;

  Status add(const std::string_view* strings, const TypeLimits& limits) {
    if (!value.set(strings[0], strings[1], limits.hash)) return repeated();
    return {};
  }
};

/// A deadline of 0 or less is none.
Status add_field(Hash& hash, const HashField& field, int64_t deadline, const TypeLimits& limits) {
  if (!hash.set(field.name, field.value, limits.hash)) return repeated();
  if (deadline > 0) hash.set_deadline(field.name, std::min(deadline, FieldDeadlines::latest));
  return {};
}

struct ExpiringHashSink {
  static constexpr size_t strings_each = 3;
  Hash value;

  Status add(const std::string_view* strings, const TypeLimits& limits) {
    const auto deadline = wire::parse_integer(strings[2]);
    if (!deadline) return fail("a field's deadline is not a number");
    return add_field(value, {strings[0], strings[1]}, *deadline, limits);
  }
};

Result<double> parse_score(std::string_view text) {
  if (const auto score = wire::parse_double(text)) return *score;
  return fail("a score is not a number");
}

Status add_member(SortedSet& set, const ScoredMember& member, const TypeLimits& limits) {
  if (std::isnan(member.score)) return fail("a score is not a number");
  if (set.score(member.name)) return repeated();
  set.insert(member, limits.sorted_set);
  return {};
}

struct SortedSetSink {
  static constexpr size_t strings_each = 2;
  SortedSet value;

  Status add(const std::string_view* strings, const TypeLimits& limits) {
    return add_member(value, {TRY(parse_score(strings[1])), strings[0]}, limits);
  }
};

template <class Collection>
Result<Value> unless_empty(Collection& collection) {
  if (collection.size() == 0) return Error(empty_collection);
  return Value(std::move(collection));
}

template <class Sink>
Result<Value> read_counted(Reader& in, const TypeLimits& limits) {
  Sink sink;
  std::string scratch[Sink::strings_each];
  std::string_view strings[Sink::strings_each];
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    for (size_t i = 0; i < Sink::strings_each; ++i) strings[i] = TRY(in.string(scratch[i]));
    TRY(sink.add(strings, limits));
  }
  return unless_empty(sink.value);
}

template <class Sink>
Status add_container(Reader& in, Unpack unpack, Sink& sink, const TypeLimits& limits) {
  std::string scratch;
  Elements elements{in.allowance()};
  TRY(unpack(TRY(in.string(scratch)), elements));
  if (elements.items.size() % Sink::strings_each != 0) return fail("a name lacks its value");
  for (size_t i = 0; i < elements.items.size(); i += Sink::strings_each) {
    TRY(in.claim(0));
    TRY(sink.add(&elements.items[i], limits));
  }
  return {};
}

template <class Sink>
Result<Value> read_container(Reader& in, Unpack unpack, const TypeLimits& limits) {
  Sink sink;
  TRY(add_container(in, unpack, sink, limits));
  return unless_empty(sink.value);
}

Status unpack_plain(std::string_view bytes, Elements& elements) {
  elements.items.push_back(bytes);
  return {};
}

Result<Value> read_chained_list(Reader& in, Format format, const TypeLimits& limits) {
  ListSink sink;
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    Unpack unpack = unpack_ziplist;
    if (format == Format::list_of_listpacks) {
      const uint64_t kind = TRY(in.length());
      if (kind != 1 && kind != 2) return fail("a list has a node of the unknown kind {}", kind);
      unpack = kind == 1 ? unpack_plain : unpack_listpack;
    }
    TRY(add_container(in, unpack, sink, limits));
  }
  return unless_empty(sink.value);
}

Result<double> read_score(Reader& in, Format format) {
  if (format == Format::sorted_set) return std::bit_cast<double>(TRY(in.little_endian(8)));
  switch (const uint8_t size = TRY(in.byte())) {
    case 253: return NAN;
    case 254: return INFINITY;
    case 255: return -INFINITY;
    default: return parse_score(TRY(in.bytes(size)));
  }
}

Result<Value> read_sorted_set(Reader& in, Format format, const TypeLimits& limits) {
  SortedSet set;
  std::string scratch;
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    const std::string_view name = TRY(in.string(scratch));
    TRY(add_member(set, {TRY(read_score(in, format)), name}, limits));
  }
  return unless_empty(set);
}

// Redis puts a deadline before its field, counted from 1 at the earliest; Valkey puts it behind.
Result<Value> read_expiring_hash(Reader& in, Format format, const TypeLimits& limits) {
  const bool behind = format == Format::valkey_hash_with_deadlines;
  const uint64_t earliest = format == Format::hash_with_deadlines ? TRY(in.little_endian(8)) : 1;
  Hash hash;
  std::string scratch[2];
  for (uint64_t left = TRY(in.length()); left > 0; --left) {
    uint64_t deadline = behind ? 0 : TRY(in.length());
    if (deadline > 0) deadline += earliest - 1;
    const std::string_view name = TRY(in.string(scratch[0]));
    const std::string_view value = TRY(in.string(scratch[1]));
    if (behind) deadline = TRY(in.little_endian(8));
    TRY(add_field(hash, {name, value}, static_cast<int64_t>(deadline), limits));
  }
  return unless_empty(hash);
}

}  // namespace

Result<Value> read_value(Reader& in, Format format, const TypeLimits& limits) {
  switch (format) {
    case Format::string: {
      std::string scratch;
      const std::string_view text = TRY(in.string(scratch));
      return text.data() == scratch.data() ? Value(std::move(scratch)) : Value(std::string(text));
    }
    case Format::list: return read_counted<ListSink>(in, limits);
    case Format::list_ziplist: return read_container<ListSink>(in, unpack_ziplist, limits);
    case Format::list_of_ziplists:
    case Format::list_of_listpacks: return read_chained_list(in, format, limits);
    case Format::set: return read_counted<SetSink>(in, limits);
    case Format::set_intset: return read_container<SetSink>(in, unpack_intset, limits);
    case Format::set_listpack: return read_container<SetSink>(in, unpack_listpack, limits);
    case Format::hash: return read_counted<HashSink>(in, limits);
    case Format::hash_zipmap: return read_container<HashSink>(in, unpack_zipmap, limits);
    case Format::hash_ziplist: return read_container<HashSink>(in, unpack_ziplist, limits);
    case Format::hash_listpack: return read_container<HashSink>(in, unpack_listpack, limits);
    case Format::sorted_set_text_scores:
    case Format::sorted_set: return read_sorted_set(in, format, limits);
    case Format::sorted_set_ziplist:
      return read_container<SortedSetSink>(in, unpack_ziplist, limits);
    case Format::sorted_set_listpack:
      return read_container<SortedSetSink>(in, unpack_listpack, limits);
    case Format::stream_1:
    case Format::stream_2:
    case Format::stream_3:
    case Format::stream_4:
    case Format::stream_5: return Value(TRY(read_stream(in, format, limits.stream)));
    case Format::draft_hash_with_deadlines:
    case Format::hash_with_deadlines:
    case Format::valkey_hash_with_deadlines: return read_expiring_hash(in, format, limits);
    case Format::hash_listpack_with_deadlines: TRY(in.bytes(8)); [[fallthrough]];
    case Format::draft_hash_listpack_with_deadlines:
      return read_container<ExpiringHashSink>(in, unpack_listpack, limits);
    case Format::draft_module: return foreign_module(TRY(in.length()));
    case Format::module: return Value(TRY(read_module_value(in)));
    case Format::array: return fail("it is an array of Redis 8, a type that Seawall lacks");
  }
  return fail("a value has the unknown format {}", static_cast<uint8_t>(format));
}

void write_value(Writer& out, std::string_view text) { out.string(text); }

void write_value(Writer& out, const List& list) {
  out.length(list.size());
  list.for_each([&](std::string_view element) { out.string(element); });
}

void write_value(Writer& out, const Set& set) {
  out.length(set.size());
  set.for_each([&](SetMember member) { out.string(member.name); });
}

void write_value(Writer& out, const Hash& hash) {
  const int64_t earliest = hash.earliest_deadline();
  if (hash.has_deadlines()) out.little_endian(earliest, 8);
  out.length(hash.size());
  hash.for_each([&](const HashField& field) {
    if (hash.has_deadlines()) {
      const int64_t deadline = hash.deadline(field.name);
      out.length(deadline == FieldDeadlines::none ? 0 : deadline - earliest + 1);
    }
    out.string(field.name);
    out.string(field.value);
  });
}

void write_value(Writer& out, const SortedSet& set) {
  out.length(set.size());
  // Highest first, which is the order that Redis loads fastest.
  set.for_ranks(0, set.size(), true, [&](const ScoredMember& member) {
    out.string(member.name);
    out.little_endian(std::bit_cast<uint64_t>(member.score), 8);
  });
}

void add_footer(std::string& payload) {
  Writer out(payload);
  out.little_endian(version, 2);
  out.little_endian(checksum(payload), 8);
}

std::string_view without_footer(std::string_view payload) {
  return payload.substr(0, payload.size() - footer_size);
}

bool is_intact(std::string_view payload) {
  if (payload.size() < footer_size) return false;
  Reader footer(payload.substr(payload.size() - footer_size));
  return is_known_version(*footer.little_endian(2)) &&
         *footer.little_endian(8) == checksum(payload.substr(0, payload.size() - 8));
}

Result<Value> restore(std::string_view payload, const TypeLimits& limits,
                      const Allowance* allowance) {
  Reader in(without_footer(payload), allowance);
  Reader footer(payload.substr(in.remaining()));
  return read_value(in, to_format(TRY(in.byte()), TRY(footer.little_endian(2))), limits);
}

}  // namespace seawall::backend::rdb
