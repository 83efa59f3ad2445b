#pragma once

#include "backend/commands/collections.h"
#include "backend/types/list.h"

/// What the pops of lists and of sorted sets share.
namespace seawall::backend {

/// A family's lower-case names for the two ends.
struct EndWords {
  std::string_view front;
  std::string_view back;

  Result<End> parse(Arguments& args) const {
    if (args.take(front)) return End::front;
    if (args.take(back)) return End::back;
    return wire::syntax_error();
  }
};

template <class T>
struct Source {
  std::string_view key;
  T* value;
};

/// The first of `keys` that exists; for a client that has waited, the one that woke it.
template <class T>
Result<std::optional<Source<T>>> first_source(Context& ctx, Args keys) {
  for (const std::string_view key : ctx.woken_by ? Args(&*ctx.woken_by, 1) : keys)
    if (T* value = TRY(ctx.edit<T>(key))) return Source<T>{key, value};
  return std::optional<Source<T>>();
}

/// Whichever of its keys a pop chose, and whenever, a copy of the data must take the same.
template <class T>
void log_pop(Context& ctx, std::string_view key, End end, size_t count) {
  if (!ctx.logs()) return;
  const bool front = end == End::front;
  const char* const name =
      std::is_same_v<T, List> ? (front ? "LPOP" : "RPOP") : (front ? "ZPOPMIN" : "ZPOPMAX");
  if (count == 1) return ctx.log_as({name, key});
  ctx.log_as({name, key, wire::NumberText(static_cast<int64_t>(count))});
}

/// `key... timeout`. `take(ctx, reply, source, end, count)` removes that many elements and writes
/// `replies_each` replies for each, or fails with nothing changed.
template <class T, class Take>
Outcome pop_one_or_wait(Context& ctx, Arguments& args, Reply& out, End end, size_t replies_each,
                        Take take) {
  const Args keys = args.next(args.remaining() - 1);
  const int64_t timeout = TRY(timeout_from_seconds(ctx, args.next()));
  const auto source = TRY(first_source<T>(ctx, keys));
  if (!source) return wait_or_time_out(ctx, out, {keys, type_of<T>, timeout});
  out.array(1 + replies_each);
  out.bulk(source->key);
  TRY(take(ctx, out, *source, end, 1));
  log_pop<T>(ctx, source->key, end, 1);
  return done;
}

/// `[timeout] numkeys key... END [COUNT count]`, with a `take` that writes one reply an element.
template <class T, class Take>
Outcome pop_from_first(Context& ctx, Arguments& args, Reply& out, bool blocking, EndWords ends,
                       Take take) {
  const std::string_view seconds = blocking ? args.next() : "0";
  const size_t key_count = TRY(parse_key_count(args.next()));
  if (key_count >= args.remaining()) return wire::syntax_error();
  const Args keys = args.next(key_count);
  const End end = TRY(ends.parse(args));
  const size_t wanted = args.take("count", 1)
                            ? TRY(args.integer(1, INT64_MAX, "ERR count should be greater than 0"))
                            : 1;
  TRY(args.end());
  const int64_t timeout = blocking ? TRY(timeout_from_seconds(ctx, seconds)) : 0;

  if (const auto source = TRY(first_source<T>(ctx, keys))) {
    const size_t count = std::min(wanted, source->value->size());
    out.array(2);
    out.bulk(source->key);
    out.array(count);
    TRY(take(ctx, out, *source, end, count));
    log_pop<T>(ctx, source->key, end, count);
    return done;
  }
  if (blocking) return wait_or_time_out(ctx, out, {keys, type_of<T>, timeout});
  out.null_array();
  return done;
}

}  // namespace seawall::backend
