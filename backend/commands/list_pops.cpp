#include "backend/commands/pops.h"
#include "backend/engine/room.h"
#include "backend/types/list.h"

namespace seawall::backend {
namespace {

constexpr EndWords sides{"left", "right"};

std::string_view pop_event(End end) { return end == End::front ? "lpop" : "rpop"; }

size_t bytes_at(const List& list, End end, size_t count) {
  size_t bytes = 0;
  list.walk(end == End::front ? 0 : list.size() - 1, end == End::back, [&](auto element) {
    bytes += element.size() + bytes_beside_a_word;
    return --count > 0;
  });
  return bytes;
}

// Replies with `count` elements, which are there, and with no header.
Status take(Context& ctx, Reply& out, const Source<List>& source, End end, size_t count) {
  if (wire::memory_is_capped) [[unlikely]]
    TRY(check_room_for_reply(ctx, bytes_at(*source.value, end, count)));
  for (; count > 0; --count) {
    out.bulk(source.value->peek(end));
    source.value->pop(end);
  }
  shrank(ctx, source.key, Event::list, pop_event(end), source.value->size());
  return {};
}

template <End Side>
Outcome pop(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 3) return args.wrong_arity();
  const std::string_view key = args.next();
  const bool counted = args.more();
  const size_t wanted = counted ? TRY(parse_count(args.next())) : 1;
  List* list = TRY(ctx.edit<List>(key));
  if (list == nullptr) {
    counted ? out.null_array() : out.null();
    return done;
  }
  const size_t count = std::min(wanted, list->size());
  if (counted) out.array(count);
  if (count > 0) TRY(take(ctx, out, {key, list}, Side, count));
  return done;
}

template <End Side>
Outcome blocking_pop(Context& ctx, Arguments args, Reply& out) {
  return pop_one_or_wait<List>(ctx, args, out, Side, 1, take);
}

template <bool Blocking>
Outcome multi_pop(Context& ctx, Arguments args, Reply& out) {
  return pop_from_first<List>(ctx, args, out, Blocking, sides, take);
}

// False if there is nothing to move.
Result<bool> move_element(Context& ctx, Arguments& args, Reply& out, End from, End to) {
  List* source = TRY(ctx.edit<List>(args[1]));
  if (source == nullptr) return false;
  // The element is stored again, besides.
  TRY(check_room_for_reply(ctx, 2 * source->peek(from).size()));
  List* target = TRY(ctx.edit_or_create<List>(args[2]));
  out.bulk(source->peek(from));
  if (target != source) {
    target->push(to, source->peek(from));
    source->pop(from);
  } else if (from != to) {
    target->push(to, std::string(source->peek(from)));
    source->pop(from);
  }
  ctx.changed(args[2], Event::list, to == End::front ? "lpush" : "rpush");
  shrank(ctx, args[1], Event::list, pop_event(from), source->size());
  return true;
}

// LMOVE, RPOPLPUSH and their blocking forms.
template <bool NamesSides, bool Blocking>
Outcome move(Context& ctx, Arguments args, Reply& out) {
  const Args source = args.next(2).first(1);
  const End from = NamesSides ? TRY(sides.parse(args)) : End::back;
  const End to = NamesSides ? TRY(sides.parse(args)) : End::front;
  const int64_t timeout = Blocking ? TRY(timeout_from_seconds(ctx, args.next())) : 0;
  if (TRY(move_element(ctx, args, out, from, to))) return done;
  if (Blocking && ctx.can_park()) return ctx.park({source, Type::list, timeout});
  out.null();
  return done;
}

}  // namespace

Family list_pop_commands() {
  static constexpr Binding bindings[] = {
      {"blmove", move<true, true>},
      {"blmpop", multi_pop<true>},
      {"blpop", blocking_pop<End::front>},
      {"brpop", blocking_pop<End::back>},
      {"brpoplpush", move<false, true>},
      {"lmove", move<true, false>},
      {"lmpop", multi_pop<false>},
      {"lpop", pop<End::front>},
      {"rpop", pop<End::back>},
      {"rpoplpush", move<false, false>},
  };
  return bindings;
}

}  // namespace seawall::backend
