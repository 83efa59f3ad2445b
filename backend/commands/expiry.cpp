#include "backend/commands/context.h"
#include "backend/commands/deadline.h"
#include "backend/commands/families.h"

namespace seawall::backend {
namespace {

Result<DeadlineCondition> parse_condition(Arguments& args) {
  DeadlineCondition condition;
  while (args.more()) {
    if (!condition.take(args)) return fail("ERR Unsupported option {}", args.next());
  }
  if (condition.nx && (condition.xx || condition.gt || condition.lt)) {
    return Error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (condition.gt && condition.lt) {
    return Error("ERR GT and LT options at the same time are not compatible");
  }
  return condition;
}

template <int64_t unit_ms, bool relative>
Outcome expire(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next(2)[0];
  const DeadlineCondition condition = TRY(parse_condition(args));
  const int64_t time = TRY(wire::to_integer(args[2]));
  const Deadline deadline = TRY(to_deadline(ctx, args, time, {unit_ms, relative}));
  Entry* entry = ctx.find_to_edit(key);
  const bool applies = condition.allows(entry ? entry->deadline() : never, deadline);
  out.integer(entry && applies);
  if (applies && ctx.has_passed(deadline)) {
    ctx.erase(key);
  } else if (applies && entry) {
    ctx.set_deadline(entry, deadline);
    ctx.changed(key, Event::generic, "expire", Change::deadline);
  }
  return done;
}

template <int64_t unit_ms, bool relative>
Outcome ttl(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = ctx.inspect(args[1]);
  if (!entry || entry->deadline() == never) {
    out.integer(entry ? -1 : -2);
  } else {
    const int64_t time = entry->deadline() - (relative ? ctx.now : 0);
    out.integer(time / unit_ms + (2 * (time % unit_ms) >= unit_ms));
  }
  return done;
}

Outcome persist(Context& ctx, Arguments args, Reply& out) {
  Entry* entry = ctx.find_to_edit(args[1]);
  const bool expires = entry && entry->deadline() != never;
  if (expires) {
    ctx.set_deadline(entry, never);
    ctx.changed(args[1], Event::generic, "persist", Change::deadline);
  }
  out.integer(expires);
  return done;
}

}  // namespace

Family expiry_commands() {
  static constexpr Binding bindings[] = {{"expire", expire<1000, true>},
                                         {"pexpire", expire<1, true>},
                                         {"expireat", expire<1000, false>},
                                         {"pexpireat", expire<1, false>},
                                         {"ttl", ttl<1000, true>},
                                         {"pttl", ttl<1, true>},
                                         {"expiretime", ttl<1000, false>},
                                         {"pexpiretime", ttl<1, false>},
                                         {"persist", persist}};
  return bindings;
}

}  // namespace seawall::backend
