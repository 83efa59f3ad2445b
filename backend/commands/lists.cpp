#include "backend/commands/collections.h"
#include "backend/types/list.h"

namespace seawall::backend {
namespace {

template <End Side, bool Creates>
Outcome push(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  List* list = Creates ? TRY(ctx.edit_or_create<List>(key)) : TRY(ctx.edit<List>(key));
  if (list != nullptr) {
    for (const std::string_view element : args.rest()) list->push(Side, element);
    ctx.changed(key, Event::list, Side == End::front ? "lpush" : "rpush");
  }
  out.integer(list == nullptr ? 0 : list->size());
  return done;
}

// The position that `index` names, counting from the back if it is negative.
std::optional<size_t> position_in(const List& list, int64_t index) {
  const size_t position = index < 0 ? list.size() + index : index;
  return position < list.size() ? std::optional(position) : std::nullopt;
}

Outcome lindex(Context& ctx, Arguments args, Reply& out) {
  const List* list = TRY(ctx.read<List>(args.next()));
  const auto position = list == nullptr ? std::nullopt : position_in(*list, TRY(args.integer()));
  position ? out.bulk(list->at(*position)) : out.null();
  return done;
}

Outcome lset(Context& ctx, Arguments args, Reply& out) {
  List* list = TRY(ctx.edit<List>(args.next()));
  if (list == nullptr) return Error("ERR no such key");
  const auto position = position_in(*list, TRY(args.integer()));
  if (!position) return Error("ERR index out of range");
  list->replace(*position, args.next());
  ctx.changed(args[1], Event::list, "lset");
  out.ok();
  return done;
}

Outcome linsert(Context& ctx, Arguments args, Reply& out) {
  const bool after = wire::is_word(args[2], "after");
  if (!after && !wire::is_word(args[2], "before")) return wire::syntax_error();
  List* list = TRY(ctx.edit<List>(args[1]));
  if (list == nullptr) return reply_integer(out, 0);
  size_t pivot = 0;
  list->walk(0, false, [&, wanted = args[3]](std::string_view element) {
    return !packing::same(element, wanted) && ++pivot > 0;
  });
  if (pivot == list->size()) return reply_integer(out, -1);
  list->insert(pivot + after, args[4]);
  ctx.changed(args[1], Event::list, "linsert");
  return reply_integer(out, list->size());
}

Outcome lrange(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  const IndexRange indexes = TRY(IndexRange::parse(args[2], args[3]));
  const List& list = *TRY(read_or_empty<List>(ctx, key));
  Slice slice = indexes.within(list.size());
  out.array(slice.count);
  if (slice.count == 0) return done;
  list.walk(slice.first, false, [&](std::string_view element) {
    out.bulk(element);
    return --slice.count > 0;
  });
  return done;
}

Outcome ltrim(Context& ctx, Arguments args, Reply& out) {
  const IndexRange indexes = TRY(IndexRange::parse(args[2], args[3]));
  if (List* list = TRY(ctx.edit<List>(args[1]))) {
    const Slice kept = indexes.within(list->size());
    list->trim(End::front, kept.first);
    list->trim(End::back, list->size() - kept.count);
    shrank(ctx, args[1], Event::list, "ltrim", list->size());
  }
  out.ok();
  return done;
}

size_t magnitude(int64_t value) { return value < 0 ? -static_cast<size_t>(value) : value; }

Outcome lrem(Context& ctx, Arguments args, Reply& out) {
  const int64_t count = TRY(wire::to_integer(args[2]));
  List* list = TRY(ctx.edit<List>(args[1]));
  if (list == nullptr) return reply_integer(out, 0);
  const size_t removed = list->remove(args[3], count < 0 ? End::back : End::front,
                                      count == 0 ? SIZE_MAX : magnitude(count));
  if (removed > 0) shrank(ctx, args[1], Event::list, "lrem", list->size());
  return reply_integer(out, removed);
}

struct PositionQuery {
  int64_t rank = 1;
  std::optional<size_t> count;
  size_t max_looks = 0;

  static Result<PositionQuery> parse(Arguments& args) {
    PositionQuery query;
    while (args.more()) {
      if (args.take("rank", 1)) {
        query.rank = TRY(args.integer());
        if (query.rank == 0)
          return Error(
              "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... "
              "or use negative to start from the end of the list");
      } else if (args.take("count", 1)) {
        query.count = TRY(args.integer(0, INT64_MAX, "ERR COUNT can't be negative"));
      } else if (args.take("maxlen", 1)) {
        query.max_looks = TRY(args.integer(0, INT64_MAX, "ERR MAXLEN can't be negative"));
      } else {
        return wire::syntax_error();
      }
    }
    return query;
  }
};

Outcome lpos(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  const std::string_view wanted = args.next();
  const PositionQuery query = TRY(PositionQuery::parse(args));
  const List& list = *TRY(read_or_empty<List>(ctx, key));
  const bool reverse = query.rank < 0;
  const size_t mark = out.mark();
  size_t looks = 0;
  size_t matches = 0;
  size_t found = 0;
  // A limit of zero is never met, and so is none.
  list.walk(reverse ? list.size() - 1 : 0, reverse, [&](std::string_view element) {
    ++looks;
    if (packing::same(element, wanted) && ++matches >= magnitude(query.rank)) {
      out.integer(reverse ? list.size() - looks : looks - 1);
      if (++found == query.count.value_or(1)) return false;
    }
    return looks != query.max_looks;
  });
  if (query.count)
    out.array_at(mark, found);
  else if (found == 0)
    out.null();
  return done;
}

}  // namespace

Family list_commands() {
  static constexpr Binding bindings[] = {
      {"lindex", lindex},
      {"linsert", linsert},
      {"llen", reply_size<List>},
      {"lpos", lpos},
      {"lpush", push<End::front, true>},
      {"lpushx", push<End::front, false>},
      {"lrange", lrange},
      {"lrem", lrem},
      {"lset", lset},
      {"ltrim", ltrim},
      {"rpush", push<End::back, true>},
      {"rpushx", push<End::back, false>},
  };
  return bindings;
}

}  // namespace seawall::backend
