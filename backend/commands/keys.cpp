// Commands on keys of any type.

#include "backend/commands/context.h"
#include "backend/commands/databases.h"
#include "backend/commands/families.h"

namespace seawall::backend {
namespace {

template <auto test>
Outcome count_keys(Context& ctx, Arguments args, Reply& out) {
  int64_t count = 0;
  ctx.for_each_prefetched(args.rest(), 1, [&](const std::string_view* key) {
    count += static_cast<bool>((ctx.*test)(*key));
  });
  out.integer(count);
  return done;
}

Outcome type(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = ctx.inspect(args[1]);
  out.status(entry ? entry->type_name() : "none");
  return done;
}

/// Gives the value of `source` to `target` in the database of `there`, with its deadline and usage.
void transfer(Context& here, Entry* source, Context& there, std::string_view target) {
  const uint32_t usage = source->usage();
  Entry* moved = source->move_as(target);
  here.discard(source);
  if (Entry* old = there.peek(target)) there.discard(old);
  there.put(moved)->set_usage(usage);
}

template <bool replaces>
Outcome rename(Context& ctx, Arguments args, Reply& out) {
  const std::string_view from = args[1];
  const std::string_view to = args[2];
  Entry* source = ctx.find_to_edit(from);
  if (!source) return Error("ERR no such key");
  const bool applies = from != to && (replaces || !ctx.find_to_edit(to));
  if (applies) {
    transfer(ctx, source, ctx, to);
    ctx.changed(from, Event::generic, "rename_from", Change::deleted);
    ctx.changed(to, Event::generic, "rename_to");
  }
  replaces ? out.ok() : out.integer(applies);
  return done;
}

Error same_object() { return Error("ERR source and destination objects are the same"); }

Outcome move(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args[1];
  Context there = ctx.in_database(TRY(parse_database(ctx, args[2])));
  if (there.db == ctx.db) return same_object();
  Entry* source = ctx.find_to_edit(key);
  const bool applies = source && !there.find_to_edit(key);
  if (applies) {
    transfer(ctx, source, there, key);
    ctx.changed(key, Event::generic, "move_from", Change::deleted);
    there.changed(key, Event::generic, "move_to");
  }
  out.integer(applies);
  return done;
}

Outcome copy(Context& ctx, Arguments args, Reply& out) {
  const std::string_view from = args.next();
  const std::string_view to = args.next();
  uint32_t db = ctx.db;
  bool replaces = false;
  while (args.more()) {
    if (args.take("replace")) {
      replaces = true;
    } else if (args.take("db", 1)) {
      db = TRY(parse_database(ctx, args.next()));
    } else {
      return wire::syntax_error();
    }
  }
  if (db != ctx.db && ctx.config.cluster.enabled) {
    return Error("ERR Copying to another database is not allowed in cluster mode");
  }
  if (db == ctx.db && from == to) return same_object();
  Context there = ctx.in_database(db);
  const Entry* source = ctx.find(from);
  const bool applies = source && (replaces || !there.find_to_edit(to));
  if (applies) {
    if (Entry* old = there.peek(to)) there.discard(old);
    there.put(source->copy_as(to));
    there.changed(to, Event::generic, "copy_to");
  }
  out.integer(applies);
  return done;
}

/// A subcommand that says one thing of a key, or null if it is missing.
template <Status (*describe)(const Context&, const Entry&, Reply&)>
Outcome object(Context& ctx, Arguments args, Reply& out) {
  if (const Entry* entry = ctx.inspect(args[2])) return describe(ctx, *entry, out);
  out.null();
  return done;
}

Status encoding(const Context& /*ctx*/, const Entry& entry, Reply& out) {
  out.bulk(entry.encoding());
  return {};
}

Status references(const Context& /*ctx*/, const Entry& /*entry*/, Reply& out) {
  out.integer(1);  // No value is ever shared.
  return {};
}

Status idle_time(const Context& ctx, const Entry& entry, Reply& out) {
  if (ctx.config.counts_frequency()) {
    return Error("ERR An LFU maxmemory policy is selected, idle time not tracked.");
  }
  out.integer(Recency::idle(entry.usage(), ctx.now) / 1000);
  return {};
}

Status frequency(const Context& ctx, const Entry& entry, Reply& out) {
  if (!ctx.config.counts_frequency()) {
    return Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked.");
  }
  out.integer(ctx.config.frequency.count(entry.usage(), ctx.now));
  return {};
}

Outcome memory_usage(Context& ctx, Arguments args, Reply& out) {
  constexpr size_t table_share = 12;
  const std::string_view key = args.next();
  while (args.take("samples", 1)) {
    if (TRY(args.integer()) < 0) return wire::syntax_error();
  }
  TRY(args.end());
  const Entry* entry = ctx.peek(key);
  entry ? out.integer(entry->memory_usage() + table_share) : out.null();
  return done;
}

}  // namespace

Family key_commands() {
  static constexpr Binding bindings[] = {{"del", count_keys<&Context::erase>},
                                         {"unlink", count_keys<&Context::erase>},
                                         {"exists", count_keys<&Context::inspect>},
                                         {"touch", count_keys<&Context::find>},
                                         {"type", type},
                                         {"rename", rename<true>},
                                         {"renamenx", rename<false>},
                                         {"move", move},
                                         {"copy", copy},
                                         {"object|encoding", object<encoding>},
                                         {"object|refcount", object<references>},
                                         {"object|idletime", object<idle_time>},
                                         {"object|freq", object<frequency>},
                                         {"memory|usage", memory_usage}};
  return bindings;
}

}  // namespace seawall::backend
