#include "backend/commands/collections.h"
#include "backend/persistence/value_codec.h"

namespace seawall::backend {
namespace {

Result<std::string> payload_of(const Entry& entry) {
  switch (entry.type()) {
    case Type::list: return rdb::dump(entry.as<List>());
    case Type::set: return rdb::dump(entry.as<Set>());
    case Type::sorted_set: return rdb::dump(entry.as<SortedSet>());
    case Type::hash: return rdb::dump(entry.as<Hash>());
    case Type::stream: return rdb::dump(entry.as<Stream>());
    case Type::filter: return Error("ERR DUMP does not support bloom and cuckoo filters");
    case Type::string:
    case Type::long_string: break;
  }
  return rdb::dump(entry.string());
}

Outcome dump(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = ctx.find(args[1]);
  entry != nullptr ? out.bulk(TRY(payload_of(*entry))) : out.null();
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

Entry* put_value(Context& ctx, std::string_view key, std::string& text, Deadline deadline) {
  return ctx.store_string(key, ctx.peek(key), text, deadline);
}

template <class T>
Entry* put_value(Context& ctx, std::string_view key, T& collection, Deadline deadline) {
  return ctx.set_deadline(ctx.put(Entry::make(key, std::move(collection))), deadline);
}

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
  if (deadline <= ctx.now) {
    ctx.erase(key);
  } else {
    Entry* entry =
        std::visit([&](auto& held) { return put_value(ctx, key, held, deadline); }, *value);
    ctx.set_usage(entry, options.idle_seconds, options.frequency);
    ctx.changed(key, Event::generic, "restore");
  }
  out.ok();
  return done;
}

}  // namespace

Family dump_commands() {
  static constexpr Binding bindings[] = {{"dump", dump}, {"restore", restore}};
  return bindings;
}

}  // namespace seawall::backend
