#include <boost/container/small_vector.hpp>

#include "backend/commands/collections.h"
#include "backend/commands/sampling.h"
#include "backend/engine/room.h"
#include "backend/types/set.h"

namespace seawall::backend {
namespace {

void reply_members(Reply& out, const Set& set) {
  out.set(set.size());
  set.for_each([&](SetMember member) { out.bulk(member.name); });
}

Outcome sadd(Context& ctx, Arguments args, Reply& out) {
  Set& set = *TRY(ctx.edit_or_create<Set>(args.next()));
  size_t added = 0;
  for (const std::string_view name : args.rest()) added += set.add(name, ctx.limits().set_integers);
  if (added > 0) ctx.changed(args[1], Event::set, "sadd");
  return reply_integer(out, added);
}

Outcome sismember(Context& ctx, Arguments args, Reply& out) {
  return reply_integer(out, TRY(read_or_empty<Set>(ctx, args[1]))->contains(args[2]));
}

Outcome smismember(Context& ctx, Arguments args, Reply& out) {
  const Set& set = *TRY(read_or_empty<Set>(ctx, args.next()));
  out.array(args.remaining());
  for (const std::string_view name : args.rest()) out.integer(set.contains(name));
  return done;
}

Outcome smembers(Context& ctx, Arguments args, Reply& out) {
  reply_members(out, *TRY(read_or_empty<Set>(ctx, args[1])));
  return done;
}

Outcome smove(Context& ctx, Arguments args, Reply& out) {
  Set* source = TRY(ctx.edit<Set>(args[1]));
  if (source == nullptr) return reply_integer(out, 0);
  if (TRY(ctx.edit<Set>(args[2])) == source) return reply_integer(out, source->contains(args[3]));
  if (!source->erase(args[3])) return reply_integer(out, 0);
  shrank(ctx, args[1], Event::set, "srem", source->size());
  if (TRY(ctx.edit_or_create<Set>(args[2]))->add(args[3], ctx.limits().set_integers))
    ctx.changed(args[2], Event::set, "sadd");
  return reply_integer(out, 1);
}

Outcome spop(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 3) return wire::syntax_error();
  const bool counted = args.size() == 3;
  const size_t count = counted ? TRY(parse_count(args[2])) : 1;
  Set* set = TRY(ctx.edit<Set>(args[1]));
  if (set == nullptr || count == 0) {
    counted ? out.set(0) : out.null();
    return done;
  }
  if (counted && count >= set->size()) {
    TRY(before_changing([&] { reply_members(out, *set); }));
    ctx.log_as({"DEL", args[1]});
    shrank(ctx, args[1], Event::set, "spop", 0);
    return done;
  }
  // In a packed set the names move as others go, so they are copied.
  boost::container::small_vector<std::string, 1> names;
  size_t bytes = 0;
  TRY(before_changing([&] {
    names.reserve(count);
    const auto choose = [&](SetMember member) {
      bytes += names.emplace_back(member.name).size() + bytes_beside_a_word;
    };
    count == 1 ? set->pick(choose) : pick_distinct(*set, count, choose);
  }));
  TRY(check_room_for_reply(ctx, bytes, bytes));
  if (counted) out.set(count);
  for (const std::string& name : names) {
    out.bulk(name);
    set->erase(name);
  }
  if (ctx.logs()) {
    std::vector<std::string_view> effect{"SREM", args[1]};
    effect.insert(effect.end(), names.begin(), names.end());
    ctx.log_as(effect);
  }
  shrank(ctx, args[1], Event::set, "spop", set->size());
  return done;
}

Outcome srandmember(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 3) return wire::syntax_error();
  return reply_random<Set>(ctx, args, out, {}, [](SetMember) {});
}

Outcome sscan(Context& ctx, Arguments args, Reply& out) {
  return scan_collection<Set>(ctx, args, out, [](ScanPage&, SetMember) {});
}

}  // namespace

Family set_commands() {
  static constexpr Binding bindings[] = {
      {"sadd", sadd},         {"scard", reply_size<Set>},   {"sismember", sismember},
      {"smembers", smembers}, {"smismember", smismember},   {"smove", smove},
      {"spop", spop},         {"srandmember", srandmember}, {"srem", erase_names<Set, Event::set>},
      {"sscan", sscan},
  };
  return bindings;
}

}  // namespace seawall::backend
