#pragma once

#include "backend/commands/context.h"
#include "backend/commands/families.h"
#include "backend/commands/scan.h"

/// What the commands of all collections share.
namespace seawall::backend {

/// `count` positions from `first` on.
struct Slice {
  size_t first = 0;
  size_t count = 0;
};

/// Two positions as clients give them: both included, negative ones counted from the end.
struct IndexRange {
  int64_t start = 0;
  int64_t stop = 0;

  static Result<IndexRange> parse(std::string_view start, std::string_view stop);
  Slice within(size_t size) const;
};

/// How many elements to pop.
Result<size_t> parse_count(std::string_view word);
Result<size_t> parse_key_count(std::string_view word);
/// As `strtod` reads it: it may also be empty, start with blanks, or overflow to infinity.
std::optional<double> parse_loose_double(std::string_view word);

inline Outcome reply_integer(Reply& out, int64_t value) {
  out.integer(value);
  return done;
}

/// For the many commands to which a missing key is an empty collection.
template <class T>
Result<const T*> read_or_empty(Context& ctx, std::string_view key) {
  if (const T* value = TRY(ctx.read<T>(key))) return value;
  static const T empty;
  return &empty;
}

/// Tells of a removal, and deletes the key if nothing is `left`.
inline void shrank(Context& ctx, std::string_view key, Event event, std::string_view name,
                   size_t left) {
  ctx.changed(key, event, name);
  if (left == 0) ctx.erase(key);
}

/// Stores what a command has computed, or deletes the key if that is empty; replies with its size.
template <class T>
Outcome store_result(Context& ctx, Reply& out, std::string_view key, T result, Event event,
                     std::string_view name) {
  out.integer(result.size());
  if (result.size() == 0) {
    ctx.erase(key);
  } else {
    ctx.store(key, std::move(result));
    ctx.changed(key, event, name);
  }
  return done;
}

/// Parks, or where that is not possible answers as if the time were over.
Outcome wait_or_time_out(Context& ctx, Reply& out, const Wait& wait);

/// `key`
template <class T>
Outcome reply_size(Context& ctx, Arguments args, Reply& out) {
  return reply_integer(out, TRY(read_or_empty<T>(ctx, args[1]))->size());
}

/// `key name...`
template <class T, Event Class>
Outcome erase_names(Context& ctx, Arguments args, Reply& out) {
  T* collection = TRY(ctx.edit<T>(args.next()));
  if (collection == nullptr) return reply_integer(out, 0);
  size_t removed = 0;
  for (const std::string_view name : args.rest()) removed += collection->erase(name);
  if (removed > 0) shrank(ctx, args[1], Class, args.command().name, collection->size());
  return reply_integer(out, removed);
}

/// `key cursor [MATCH pattern] [COUNT count]`. `add_value(page, record)` follows each name.
template <class T, class AddValue>
Outcome scan_collection(Context& ctx, Arguments& args, Reply& out, AddValue add_value) {
  const std::string_view key = args.next();
  auto cursor = static_cast<uint32_t>(TRY(parse_cursor(args.next())));
  const T& collection = *TRY(read_or_empty<T>(ctx, key));
  // Redis does not read the options for a missing key.
  if (collection.size() == 0) args.rest();
  ScanPage page = TRY(ScanPage::parse(args, out));
  do {
    cursor = collection.scan(cursor, [&](const auto& record) {
      if (page.add(record.key())) add_value(page, record);
    });
  } while (cursor != 0 && !page.full());
  page.finish(cursor);
  return done;
}

}  // namespace seawall::backend
