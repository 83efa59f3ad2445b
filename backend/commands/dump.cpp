#include "backend/commands/collections.h"
#include "backend/engine/room.h"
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

Result<rdb::Value> unpack(const Context& ctx, std::string_view payload) {
  // More than compression alone can give.
  constexpr size_t most_growth = 128;
  // What each element takes beside its bytes is in proportion to those, which are counted.
  constexpr size_t uncounted = 64;
  size_t left = ctx.config.proto_max_bulk_len + most_growth * payload.size();
  Status refusal;
  const rdb::Allowance allowance = [&](size_t bytes) {
    // What is unpacked is then stored.
    refusal = bytes <= left ? check_room(ctx, 2 * bytes)
                            : Error("ERR the payload unpacks to too large a value");
    if (bytes > uncounted) left -= std::min(left, bytes);
    return refusal.ok() ? Status() : Error(refusal.message());
  };
  std::optional<Result<rdb::Value>> value;
  TRY(before_changing([&] {
    value.emplace(rdb::restore(payload, ctx.limits(), ctx.replaying ? nullptr : &allowance));
  }));
  if (value->ok()) return value->take();
  return refusal.ok() ? Error("ERR Bad data format") : refusal.take_error();
}

Outcome restore(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next(3)[0];
  const RestoreOptions options = TRY(RestoreOptions::parse(args));
  if (!options.replaces && ctx.find_to_edit(key) != nullptr)
    return Error("BUSYKEY Target key name already exists.");
  const int64_t ttl = TRY(wire::to_integer(args[2]));
  if (ttl < 0) return Error("ERR Invalid TTL value, must be >= 0");
  if (!rdb::is_intact(args[3])) return Error("ERR DUMP payload version or checksum are wrong");
  rdb::Value value = TRY(unpack(ctx, args[3]));

  const Deadline from = options.absolute ? 0 : ctx.now;
  const Deadline deadline = ttl == 0 ? never : from + std::min(ttl, never - 1 - from);
  if (ctx.has_passed(deadline)) {
    ctx.erase(key);
  } else {
    Entry* entry = ctx.put(rdb::make_entry(key, value, deadline));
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
