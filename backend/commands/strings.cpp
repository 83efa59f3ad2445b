#include <boost/container/small_vector.hpp>
#include <cmath>

#include "backend/commands/context.h"
#include "backend/commands/deadline.h"
#include "backend/commands/families.h"
#include "backend/commands/repeats.h"
#include "backend/engine/room.h"
#include "backend/store/zero_pages.h"
#include "wire/session/client.h"

namespace seawall::backend {
namespace {

/// The options of SET and GETEX.
struct SetOptions {
  enum class Expiry : uint8_t { none, ex, px, exat, pxat, keep, persist };

  Expiry expiry = Expiry::none;
  std::string_view time;
  bool if_absent = false;
  bool if_present = false;
  bool get = false;

  bool has_time() const { return expiry >= Expiry::ex && expiry <= Expiry::pxat; }
};

SetOptions::Expiry take_expiry(Arguments& args, bool for_set) {
  using enum SetOptions::Expiry;
  if (args.take("ex", 1)) return ex;
  if (args.take("px", 1)) return px;
  if (args.take("exat", 1)) return exat;
  if (args.take("pxat", 1)) return pxat;
  if (for_set) return args.take("keepttl") ? keep : none;
  return args.take("persist") ? persist : none;
}

Result<SetOptions> parse_options(Arguments& args, bool for_set) {
  using enum SetOptions::Expiry;
  SetOptions options;
  while (args.more()) {
    if (const auto expiry = take_expiry(args, for_set); expiry != none) {
      if (options.expiry != none && options.expiry != expiry) return wire::syntax_error();
      options.expiry = expiry;
      if (options.has_time()) options.time = args.next();
    } else if (for_set && !options.if_present && args.take("nx")) {
      options.if_absent = true;
    } else if (for_set && !options.if_absent && args.take("xx")) {
      options.if_present = true;
    } else if (for_set && args.take("get")) {
      options.get = true;
    } else {
      return wire::syntax_error();
    }
  }
  return options;
}

Result<Deadline> deadline_of(const Context& ctx, const Arguments& args, const SetOptions& options) {
  using enum SetOptions::Expiry;
  if (!options.has_time()) return never;
  const int64_t time = TRY(wire::to_integer(options.time));
  if (time <= 0) return invalid_expire_time(args);
  const bool seconds = options.expiry == ex || options.expiry == exat;
  return to_deadline(ctx, args, time, {seconds ? 1000 : 1, options.expiry <= px});
}

void write_value(Reply& out, const Entry* entry) { entry ? out.bulk(entry->string()) : out.null(); }

void assign(Context& ctx, std::string_view key, Entry* old, std::string_view value,
            Deadline deadline = never) {
  ctx.store_string(key, old, value, deadline);
  ctx.changed(key, Event::string, "set");
}

Outcome set_with(Context& ctx, const Arguments& args, std::string_view value,
                 const SetOptions& options, Reply& out) {
  const std::string_view key = args[1];
  Deadline deadline = TRY(deadline_of(ctx, args, options));
  Entry* old = options.get ? TRY(ctx.read_string(key)) : ctx.find_to_edit(key);
  const bool applies = old ? !options.if_absent : !options.if_present;
  options.get ? write_value(out, old) : applies ? out.ok() : out.null();
  if (!applies) return done;
  if (old && options.expiry == SetOptions::Expiry::keep) deadline = old->deadline();
  assign(ctx, key, old, value, deadline);
  if (options.has_time()) ctx.notify(key, Event::generic, "expire");
  return done;
}

Outcome set(Context& ctx, Arguments args, Reply& out) {
  const std::string_view value = args.next(2)[1];
  return set_with(ctx, args, value, TRY(parse_options(args, true)), out);
}

template <SetOptions::Expiry expiry>
Outcome set_expiring(Context& ctx, Arguments args, Reply& out) {
  return set_with(ctx, args, args[3], {.expiry = expiry, .time = args[2]}, out);
}

Outcome getset(Context& ctx, Arguments args, Reply& out) {
  return set_with(ctx, args, args[2], {.get = true}, out);
}

/// Has `part` of a long string sent from where it is, if this reply can be.
inline bool lend(Context& ctx, Entry* entry, std::string_view part, const Reply& out) {
  if (!entry->is<LongString>() || ctx.in_transaction || !ctx.client.output().can_borrow(out))
    return false;
  ctx.client.output().borrow_bulk({entry->as<LongString>().lend(), part.data()}, part.size());
  return true;
}

Outcome get(Context& ctx, Arguments args, Reply& out) {
  Entry* entry = TRY(ctx.read_string(args[1]));
  if (!entry || !lend(ctx, entry, entry->string(), out)) write_value(out, entry);
  return done;
}

Outcome getdel(Context& ctx, Arguments args, Reply& out) {
  write_value(out, TRY(ctx.read_string(args[1])));
  ctx.erase(args[1]);
  return done;
}

Outcome getex(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  const SetOptions options = TRY(parse_options(args, false));
  Entry* entry = TRY(ctx.read_string(key));
  write_value(out, entry);
  if (!entry || options.expiry == SetOptions::Expiry::none) return done;
  const Deadline deadline = TRY(deadline_of(ctx, args, options));
  if (ctx.has_passed(deadline)) {
    ctx.erase(key);
  } else if (deadline != never || entry->deadline() != never) {
    ctx.set_deadline(entry, deadline);
    ctx.changed(key, Event::generic, deadline == never ? "persist" : "expire", Change::deadline);
  }
  return done;
}

Outcome mget(Context& ctx, Arguments args, Reply& out) {
  boost::container::small_vector<const Entry*, 128> strings;
  Repeats repeats(ctx);
  ctx.for_each_prefetched(args.rest(), 1, [&](const std::string_view* key) {
    const Entry* entry = ctx.find(*key);
    if (strings.emplace_back(entry && entry->is_string() ? entry : nullptr))
      repeats.add(entry->string());
  });
  TRY(repeats.check());
  out.array(strings.size());
  for (const Entry* entry : strings) write_value(out, entry);
  return done;
}

void assign_pairs(Context& ctx, Args pairs) {
  ctx.for_each_prefetched(pairs, 2, [&](const std::string_view* pair) {
    assign(ctx, pair[0], ctx.find_to_edit(pair[0]), pair[1]);
  });
}

Outcome mset(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() % 2 != 0) return args.wrong_arity();
  assign_pairs(ctx, args.rest());
  out.ok();
  return done;
}

Outcome msetnx(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() % 2 != 0) return args.wrong_arity();
  bool all_absent = true;
  for (size_t index = 1; index < args.size() && all_absent; index += 2) {
    all_absent = !ctx.find_to_edit(args[index]);
  }
  if (all_absent) assign_pairs(ctx, args.rest());
  out.integer(all_absent);
  return done;
}

Outcome add(Context& ctx, std::string_view key, int64_t amount, Reply& out) {
  Entry* old = TRY(ctx.edit_string(key));
  int64_t value = old ? TRY(wire::to_integer(old->string())) : 0;
  if (__builtin_add_overflow(value, amount, &value)) {
    return Error("ERR increment or decrement would overflow");
  }
  ctx.store_string(key, old, wire::NumberText(value), old ? old->deadline() : never);
  ctx.changed(key, Event::string, "incrby");
  out.integer(value);
  return done;
}

template <int64_t amount>
Outcome step(Context& ctx, Arguments args, Reply& out) {
  return add(ctx, args[1], amount, out);
}

Outcome incrby(Context& ctx, Arguments args, Reply& out) {
  return add(ctx, args[1], TRY(wire::to_integer(args[2])), out);
}

Outcome decrby(Context& ctx, Arguments args, Reply& out) {
  const int64_t amount = TRY(wire::to_integer(args[2]));
  if (amount == INT64_MIN) return Error("ERR decrement would overflow");
  return add(ctx, args[1], -amount, out);
}

Outcome incrbyfloat(Context& ctx, Arguments args, Reply& out) {
  Entry* old = TRY(ctx.edit_string(args[1]));
  const auto value = wire::parse_long_double(old ? old->string() : "0");
  const auto amount = wire::parse_long_double(args[2]);
  if (!value || !amount) return Error("ERR value is not a valid float");
  if (!std::isfinite(*value + *amount)) return Error("ERR increment would produce NaN or Infinity");
  const std::string sum = wire::format_decimal(*value + *amount);
  ctx.store_string(args[1], old, sum, old ? old->deadline() : never);
  ctx.changed(args[1], Event::string, "incrbyfloat");
  out.bulk(sum);
  return done;
}

Outcome write_at(Context& ctx, const Arguments& args, Entry* old, uint64_t offset, Reply& out) {
  const std::string_view text = args.all().back();
  TRY(ctx.check_string_size(offset + text.size()));
  const size_t size = std::max(offset + text.size(), old ? old->string().size() : 0);
  TRY(check_room_for_string(ctx, old, size));
  std::copy(text.begin(), text.end(), ctx.resize_string(args[1], old, size).data() + offset);
  ctx.changed(args[1], Event::string, args.command().name);
  out.integer(size);
  return done;
}

Outcome append(Context& ctx, Arguments args, Reply& out) {
  Entry* old = TRY(ctx.edit_string(args[1]));
  return write_at(ctx, args, old, old ? old->string().size() : 0, out);
}

Outcome setrange(Context& ctx, Arguments args, Reply& out) {
  const int64_t offset = TRY(wire::to_integer(args[2]));
  if (offset < 0) return Error("ERR offset is out of range");
  Entry* old = TRY(ctx.edit_string(args[1]));
  if (!args[3].empty()) return write_at(ctx, args, old, offset, out);
  out.integer(old ? old->string().size() : 0);
  return done;
}

Outcome getrange(Context& ctx, Arguments args, Reply& out) {
  const int64_t from = TRY(wire::to_integer(args[2]));
  const int64_t to = TRY(wire::to_integer(args[3]));
  Entry* entry = TRY(ctx.read_string(args[1]));
  const std::string_view value = entry ? entry->string() : "";
  const int64_t size = std::ssize(value);
  const int64_t first = std::max<int64_t>(from < 0 ? from + size : from, 0);
  const int64_t last = std::min(std::max<int64_t>(to < 0 ? to + size : to, 0), size - 1);
  const bool empty = first > last || (from < 0 && to < 0 && from > to);
  const std::string_view part = empty ? "" : value.substr(first, last - first + 1);
  // The next write copies all of a string that was lent, so a small part is not worth it.
  const bool is_most = part.size() >= fresh_block_bytes && part.size() > value.size() / 4;
  if (!is_most || !lend(ctx, entry, part, out)) out.bulk(part);
  return done;
}

Outcome strlen(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = TRY(ctx.read_string(args[1]));
  out.integer(entry ? entry->string().size() : 0);
  return done;
}

}  // namespace

Family string_commands() {
  static constexpr Binding bindings[] = {{"get", get},
                                         {"set", set},
                                         {"setex", set_expiring<SetOptions::Expiry::ex>},
                                         {"psetex", set_expiring<SetOptions::Expiry::px>},
                                         {"setnx", msetnx},
                                         {"getset", getset},
                                         {"getdel", getdel},
                                         {"getex", getex},
                                         {"mget", mget},
                                         {"mset", mset},
                                         {"msetnx", msetnx},
                                         {"incr", step<1>},
                                         {"decr", step<-1>},
                                         {"incrby", incrby},
                                         {"decrby", decrby},
                                         {"incrbyfloat", incrbyfloat},
                                         {"append", append},
                                         {"setrange", setrange},
                                         {"getrange", getrange},
                                         {"substr", getrange},
                                         {"strlen", strlen}};
  return bindings;
}

}  // namespace seawall::backend
