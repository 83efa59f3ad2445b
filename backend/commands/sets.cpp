#include "backend/commands/collections.h"
#include "backend/commands/sampling.h"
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
    reply_members(out, *set);
    ctx.log_as({"DEL", args[1]});
    shrank(ctx, args[1], Event::set, "spop", 0);
    return done;
  }
  if (counted) out.set(count);
  std::vector<std::string> logged;
  for (size_t i = 0; i < count; ++i) {
    set->pick([&](SetMember member) {
      out.bulk(member.name);
      if (ctx.logs()) logged.emplace_back(member.name);
      set->erase(member.name);
    });
  }
  if (!logged.empty()) {
    std::vector<std::string_view> effect{"SREM", args[1]};
    effect.insert(effect.end(), logged.begin(), logged.end());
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
