#include <cmath>

#include "backend/commands/collections.h"
#include "backend/commands/repeats.h"
#include "backend/commands/sampling.h"
#include "backend/types/hash.h"

namespace seawall::backend {
namespace {

Result<size_t> set_fields(Context& ctx, Arguments& args) {
  if (args.size() % 2 != 0) return args.wrong_arity();
  Hash& hash = *TRY(ctx.edit_or_create<Hash>(args[1]));
  size_t added = 0;
  for (size_t i = 2; i < args.size(); i += 2)
    added += hash.set(args[i], args[i + 1], ctx.limits().hash);
  ctx.changed(args[1], Event::hash, "hset");
  return added;
}

Outcome hset(Context& ctx, Arguments args, Reply& out) {
  out.integer(TRY(set_fields(ctx, args)));
  return done;
}

Outcome hmset(Context& ctx, Arguments args, Reply& out) {
  TRY(set_fields(ctx, args));
  out.ok();
  return done;
}

Outcome hsetnx(Context& ctx, Arguments args, Reply& out) {
  Hash& hash = *TRY(ctx.edit_or_create<Hash>(args[1]));
  const bool absent = !hash.get(args[2]);
  if (absent) {
    hash.set(args[2], args[3], ctx.limits().hash);
    ctx.changed(args[1], Event::hash, "hset");
  }
  out.integer(absent);
  return done;
}

Outcome hincrby(Context& ctx, Arguments args, Reply& out) {
  const int64_t increment = TRY(wire::to_integer(args[3]));
  Hash& hash = *TRY(ctx.edit_or_create<Hash>(args[1]));
  const auto old = wire::parse_integer(hash.get(args[2]).value_or("0"));
  if (!old) return Error("ERR hash value is not an integer");
  int64_t sum = 0;
  if (__builtin_add_overflow(*old, increment, &sum))
    return Error("ERR increment or decrement would overflow");
  hash.update(args[2], wire::NumberText(sum), ctx.limits().hash);
  ctx.changed(args[1], Event::hash, "hincrby");
  out.integer(sum);
  return done;
}

Outcome hincrbyfloat(Context& ctx, Arguments args, Reply& out) {
  const auto increment = wire::parse_long_double(args[3]);
  if (!increment) return Error("ERR value is not a valid float");
  if (std::isinf(*increment)) return Error("ERR value is NaN or Infinity");
  Hash& hash = *TRY(ctx.edit_or_create<Hash>(args[1]));
  const auto old = wire::parse_long_double(hash.get(args[2]).value_or("0"));
  if (!old) return Error("ERR hash value is not a float");
  if (!std::isfinite(*old + *increment))
    return Error("ERR increment would produce NaN or Infinity");
  const std::string sum = wire::format_decimal(*old + *increment);
  hash.update(args[2], sum, ctx.limits().hash);
  ctx.changed(args[1], Event::hash, "hincrbyfloat");
  out.bulk(sum);
  return done;
}

void reply_value(Reply& out, std::optional<std::string_view> value) {
  value ? out.bulk(*value) : out.null();
}

Outcome hget(Context& ctx, Arguments args, Reply& out) {
  reply_value(out, TRY(read_or_empty<Hash>(ctx, args[1]))->get(args[2]));
  return done;
}

Outcome hmget(Context& ctx, Arguments args, Reply& out) {
  const Hash& hash = *TRY(read_or_empty<Hash>(ctx, args.next()));
  out.array(args.remaining());
  Repeats repeats(ctx);
  for (const std::string_view name : args.rest()) {
    const auto value = hash.get(name);
    if (value) repeats.add(*value);
    TRY(repeats.check());
    reply_value(out, value);
  }
  return done;
}

Outcome hexists(Context& ctx, Arguments args, Reply& out) {
  out.integer(TRY(read_or_empty<Hash>(ctx, args[1]))->get(args[2]).has_value());
  return done;
}

Outcome hstrlen(Context& ctx, Arguments args, Reply& out) {
  out.integer(TRY(read_or_empty<Hash>(ctx, args[1]))->get(args[2]).value_or("").size());
  return done;
}

template <std::string_view HashField::*Part>
Outcome list_part(Context& ctx, Arguments args, Reply& out) {
  const Hash& hash = *TRY(read_or_empty<Hash>(ctx, args[1]));
  out.array(hash.size());
  hash.for_each([&](const HashField& field) { out.bulk(field.*Part); });
  return done;
}

Outcome hgetall(Context& ctx, Arguments args, Reply& out) {
  const Hash& hash = *TRY(read_or_empty<Hash>(ctx, args[1]));
  out.map(hash.size());
  hash.for_each([&](const HashField& field) {
    out.bulk(field.name);
    out.bulk(field.value);
  });
  return done;
}

Outcome hrandfield(Context& ctx, Arguments args, Reply& out) {
  return reply_random<Hash>(ctx, args, out, "withvalues",
                            [&](const HashField& field) { out.bulk(field.value); });
}

Outcome hscan(Context& ctx, Arguments args, Reply& out) {
  return scan_collection<Hash>(
      ctx, args, out, [](ScanPage& page, const HashField& field) { page.add_value(field.value); });
}

}  // namespace

Family hash_commands() {
  static constexpr Binding bindings[] = {
      {"hdel", erase_names<Hash, Event::hash>},
      {"hexists", hexists},
      {"hget", hget},
      {"hgetall", hgetall},
      {"hincrby", hincrby},
      {"hincrbyfloat", hincrbyfloat},
      {"hkeys", list_part<&HashField::name>},
      {"hlen", reply_size<Hash>},
      {"hmget", hmget},
      {"hmset", hmset},
      {"hrandfield", hrandfield},
      {"hscan", hscan},
      {"hset", hset},
      {"hsetnx", hsetnx},
      {"hstrlen", hstrlen},
      {"hvals", list_part<&HashField::value>},
  };
  return bindings;
}

}  // namespace seawall::backend
