#include "backend/commands/collections.h"
#include "backend/persistence/entry_codec.h"

namespace seawall::backend {
namespace {

Outcome dump(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = ctx.find(args[1]);
  entry != nullptr ? out.bulk(rdb::dump_entry(*entry)) : out.null();
  return done;
}

struct RestoreOptions {
  bool replaces = false;
  bool absolute = false;
  std::optional<int64_t> idle_seconds;
  std::optional<int64_t> frequency;

  static Result<RestoreOptions> parse(Arguments& args) {
    RestoreOptions options;
    while (args.more()) {
      if (args.take("replace")) {
        options.replaces = true;
      } else if (args.take("absttl")) {
        options.absolute = true;
      } else if (!options.frequency && args.take("idletime", 1)) {
        options.idle_seconds = TRY(args.integer());
        if (options.idle_seconds < 0) return Error("ERR Invalid IDLETIME value, must be >= 0");
      } else if (!options.idle_seconds && args.take("freq", 1)) {
        options.frequency = TRY(args.integer());
        if (options.frequency < 0 || options.frequency > 255)
          return Error("ERR Invalid FREQ value, must be >= 0 and <= 255");
      } else {
        return wire::syntax_error();
      }
    }
    return options;
  }
};

Outcome restore(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next(3)[0];
  const RestoreOptions options = TRY(RestoreOptions::parse(args));
  if (!options.replaces && ctx.find_to_edit(key) != nullptr)
    return Error("BUSYKEY Target key name already exists.");
  const int64_t ttl = TRY(wire::to_integer(args[2]));
  if (ttl < 0) return Error("ERR Invalid TTL value, must be >= 0");
  if (!rdb::is_intact(args[3])) return Error("ERR DUMP payload version or checksum are wrong");
  Result<rdb::Value> value = rdb::restore(args[3], ctx.limits());
  if (!value.ok()) return Error("ERR Bad data format");

  const Deadline from = options.absolute ? 0 : ctx.now;
  const Deadline deadline = ttl == 0 ? never : from + std::min(ttl, never - 1 - from);
  if (ctx.has_passed(deadline)) {
    ctx.erase(key);
  } else {
    Entry* entry = ctx.put(rdb::make_entry(key, *value, deadline));
    ctx.set_usage(entry, options.idle_seconds, options.frequency);
    ctx.changed(key, Event::generic, "restore");
  }
  out.ok();
  return done;
}

}  // namespace

Family dump_commands() {
  static constexpr Binding bindings[] = {
      {"dump", dump}, {"restore", restore}, {"restore-asking", restore}};
  return bindings;
}

}  // namespace seawall::backend
