#include "backend/commands/streams.h"
#include "backend/engine/room.h"

namespace seawall::backend {
namespace {

Result<Stream*> required_stream(Context& ctx, std::string_view key) {
  if (Stream* stream = TRY(ctx.edit<Stream>(key))) return stream;
  return Error(
      "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to "
      "use the MKSTREAM option to create an empty stream automatically.");
}

Result<ConsumerGroup*> required_group(Context& ctx, const Arguments& args) {
  if (ConsumerGroup* group = TRY(required_stream(ctx, args[2]))->find_group(args[3])) return group;
  return no_such_group(args[2], args[3]);
}

struct GroupOptions {
  bool makes_stream = false;
  std::optional<int64_t> entries_read;

  static Result<GroupOptions> parse(Arguments& args, bool creating) {
    GroupOptions options;
    args.next(3);
    while (args.more()) {
      if (creating && args.take("mkstream")) {
        options.makes_stream = true;
      } else if (args.take("entriesread", 1)) {
        const int64_t count = TRY(args.integer());
        if (count < -1) return Error("ERR value for ENTRIESREAD must be positive or -1");
        options.entries_read = count < 0 ? std::nullopt : std::optional(count);
      } else {
        return args.wrong_subcommand_use();
      }
    }
    return options;
  }
};

Outcome create(Context& ctx, Arguments args, Reply& out) {
  const GroupOptions options = TRY(GroupOptions::parse(args, true));
  Stream* stream =
      TRY(options.makes_stream ? ctx.edit<Stream>(args[2]) : required_stream(ctx, args[2]));
  if (args.size() > 8) return args.wrong_subcommand_use();
  const StreamId last = stream == nullptr ? StreamId{} : stream->last_id;
  const StreamId id = args[4] == "$" ? last : TRY(parse_id(args[4]));
  if (stream == nullptr) {
    stream = &ctx.store(args[2], Stream());
    ctx.signal(args[2]);
  }
  ConsumerGroup* group = stream->add_group(args[3]);
  if (group == nullptr) return Error("BUSYGROUP Consumer Group name already exists");
  group->last_delivered = id;
  group->entries_read = options.entries_read;
  ctx.count_change();
  ctx.notify(args[2], Event::stream, "xgroup-create");
  out.ok();
  return done;
}

Outcome setid(Context& ctx, Arguments args, Reply& out) {
  const GroupOptions options = TRY(GroupOptions::parse(args, false));
  ConsumerGroup& group = *TRY(required_group(ctx, args));
  if (args.size() > 7) return args.wrong_subcommand_use();
  group.last_delivered = args[4] == "$" ? TRY(required_stream(ctx, args[2]))->last_id
                                        : TRY(parse_id_or_extreme(args[4]));
  group.entries_read = options.entries_read;
  ctx.count_change();
  ctx.notify(args[2], Event::stream, "xgroup-setid");
  out.ok();
  return done;
}

Outcome destroy(Context& ctx, Arguments args, Reply& out) {
  auto& groups = TRY(required_stream(ctx, args[2]))->groups;
  const auto group = groups.find(args[3]);
  if (group == groups.end()) return reply_integer(out, 0);
  groups.erase(group);
  ctx.count_change();
  ctx.notify(args[2], Event::stream, "xgroup-destroy");
  ctx.wake(args[2]);
  return reply_integer(out, 1);
}

Outcome create_consumer(Context& ctx, Arguments args, Reply& out) {
  ConsumerGroup& group = *TRY(required_group(ctx, args));
  const bool absent = group.find_consumer(args[4]) == nullptr;
  if (absent) meet_consumer(ctx, {args[2], args[3]}, group, args[4]);
  return reply_integer(out, absent);
}

Outcome delete_consumer(Context& ctx, Arguments args, Reply& out) {
  ConsumerGroup& group = *TRY(required_group(ctx, args));
  Consumer* consumer = group.find_consumer(args[4]);
  if (consumer == nullptr) return reply_integer(out, 0);
  out.integer(consumer->pending.size());
  group.remove_consumer(*consumer);
  ctx.count_change();
  ctx.notify(args[2], Event::stream, "xgroup-delconsumer");
  return done;
}

}  // namespace

Consumer& meet_consumer(Context& ctx, GroupName where, ConsumerGroup& group,
                        std::string_view name) {
  if (Consumer* known = group.find_consumer(name)) {
    known->seen_at = ctx.now;
    return *known;
  }
  ctx.count_change();
  ctx.log_as({"XGROUP", "CREATECONSUMER", where.key, where.group, name});
  ctx.notify(where.key, Event::stream, "xgroup-createconsumer");
  return group.add_consumer(name, ctx.now);
}

void note_delivery(Context& ctx, GroupName where, const Delivery& delivery) {
  ctx.count_change();
  if (!ctx.logs()) return;
  ctx.log_as({"XCLAIM", where.key, where.group, delivery.consumer->name, "0",
              StreamIdText(delivery.id), "TIME", wire::NumberText(delivery.time), "RETRYCOUNT",
              wire::NumberText(static_cast<int64_t>(delivery.count)), "FORCE", "JUSTID"});
}

void note_progress(Context& ctx, GroupName where, const ConsumerGroup& group) {
  ctx.count_change();
  if (!ctx.logs()) return;
  ctx.log_as({"XGROUP", "SETID", where.key, where.group, StreamIdText(group.last_delivered),
              "ENTRIESREAD", wire::NumberText(group.entries_read.value_or(-1))});
}

bool Handout::is_needed(size_t mentions) const {
  constexpr size_t few = 8;
  return wire::memory_is_capped || names_ >= Repeats::large || mentions > few;
}

bool Handout::add(const StreamEntry* entry) {
  ++entries_;
  repeats_.add(this, names_);
  if (entry == nullptr) return repeats_.check().ok();
  const char* address = nullptr;
  size_t bytes = 0;
  entry->for_each_field([&](std::string_view name, std::string_view value) {
    address = value.data();
    bytes += name.size() + value.size() + bytes_beside_a_word;
  });
  repeats_.add(address, bytes);
  return repeats_.check().ok();
}

Status Handout::check(const Context& ctx) const {
  constexpr size_t bytes_a_delivery = 2 * bytes_beside_a_word;
  TRY(repeats_.check());
  return check_room_for_reply(ctx, repeats_.total() + entries_ * bytes_beside_a_word,
                              entries_ * (names_ + bytes_a_delivery));
}

Error no_such_group(std::string_view key, std::string_view group) {
  return fail("NOGROUP No such consumer group '{}' for key name '{}'", group, key);
}

Family stream_group_commands() {
  static constexpr Binding bindings[] = {
      {"xgroup|create", create},
      {"xgroup|createconsumer", create_consumer},
      {"xgroup|delconsumer", delete_consumer},
      {"xgroup|destroy", destroy},

      {"xgroup|setid", setid},
  };
  return bindings;
}

}  // namespace seawall::backend
