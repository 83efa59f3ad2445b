#include "backend/commands/streams.h"

namespace seawall::backend {
namespace {

void field(Reply& out, std::string_view name, std::optional<int64_t> value) {
  out.bulk(name);
  value ? out.integer(*value) : out.null();
}

void text_field(Reply& out, std::string_view name, std::string_view value) {
  out.bulk(name);
  out.bulk(value);
}

void entry_field(Reply& out, std::string_view name, const std::optional<StreamEntry>& entry) {
  out.bulk(name);
  entry ? reply_entry(out, *entry) : out.null();
}

void progress_fields(Reply& out, const Stream& stream, const ConsumerGroup& group) {
  text_field(out, "last-delivered-id", StreamIdText(group.last_delivered));
  field(out, "entries-read", group.entries_read);
  field(out, "lag", stream.lag(group));
}

// Those of `consumer`, or of all the group if that is null.
void pending_fields(Reply& out, const ConsumerGroup& group, const Consumer* consumer,
                    size_t limit) {
  const size_t total = consumer != nullptr ? consumer->pending.size() : group.pending().size();
  size_t left = limit == 0 ? total : std::min(limit, total);
  field(out, "pel-count", total);
  out.bulk("pending");
  out.array(left);
  group.walk_pending(consumer, {}, [&](const Delivery& delivery) {
    out.array(consumer != nullptr ? 3 : 4);
    out.bulk(StreamIdText(delivery.id));
    if (consumer == nullptr) out.bulk(delivery.consumer->name);
    out.integer(delivery.time);
    out.integer(delivery.count);
    return --left > 0;
  });
}

void full_fields(Reply& out, const Stream& stream, size_t limit) {
  out.bulk("entries");
  reply_entries(out, stream, {}, StreamId::max(), limit);
  out.bulk("groups");
  out.array(stream.groups.size());
  for (const auto& [group_name, group] : stream.groups) {
    out.map(7);
    text_field(out, "name", group_name);
    progress_fields(out, stream, group);
    pending_fields(out, group, nullptr, limit);
    out.bulk("consumers");
    out.array(group.consumers().size());
    for (const auto& [name, consumer] : group.consumers()) {
      out.map(4);
      text_field(out, "name", name);
      field(out, "seen-time", consumer.seen_at);
      pending_fields(out, group, &consumer, limit);
    }
  }
}

Result<const Stream*> required_stream(Context& ctx, std::string_view key) {
  if (const Stream* stream = TRY(ctx.read<Stream>(key))) return stream;
  return Error("ERR no such key");
}

Outcome stream_info(Context& ctx, Arguments args, Reply& out) {
  constexpr int64_t default_limit = 10;
  const Stream& stream = *TRY(required_stream(ctx, args.next()));
  const bool full = args.take("full");
  const int64_t limit =
      full && args.remaining() == 2 && args.take("count") ? TRY(args.integer()) : default_limit;
  if (args.more()) return args.wrong_subcommand_use();

  out.map(full ? 9 : 10);
  field(out, "length", stream.size());
  // The blocks are Redis's tree keys; with their index, they stand in for its nodes.
  field(out, "radix-tree-keys", stream.log.block_count());
  field(out, "radix-tree-nodes", stream.log.block_count() + 1);
  text_field(out, "last-generated-id", StreamIdText(stream.last_id));
  text_field(out, "max-deleted-entry-id", StreamIdText(stream.max_deleted_id));
  field(out, "entries-added", stream.entries_added);
  text_field(out, "recorded-first-entry-id", StreamIdText(stream.log.first_id()));
  if (full) {
    full_fields(out, stream, limit < 0 ? default_limit : limit);
    return done;
  }
  field(out, "groups", stream.groups.size());
  entry_field(out, "first-entry", stream.log.find(stream.log.first_id()));
  entry_field(out, "last-entry", stream.log.find(stream.log.last_id()));
  return done;
}

Outcome groups(Context& ctx, Arguments args, Reply& out) {
  const Stream& stream = *TRY(required_stream(ctx, args[2]));
  out.array(stream.groups.size());
  for (const auto& [name, group] : stream.groups) {
    out.map(6);
    text_field(out, "name", name);
    field(out, "consumers", group.consumers().size());
    field(out, "pending", group.pending().size());
    progress_fields(out, stream, group);
  }
  return done;
}

Outcome consumers(Context& ctx, Arguments args, Reply& out) {
  const ConsumerGroup* group = TRY(required_stream(ctx, args[2]))->find_group(args[3]);
  if (group == nullptr) return no_such_group(args[2], args[3]);
  out.array(group->consumers().size());
  for (const auto& [name, consumer] : group->consumers()) {
    out.map(3);
    text_field(out, "name", name);
    field(out, "pending", consumer.pending.size());
    field(out, "idle", ctx.now - std::clamp<int64_t>(consumer.seen_at, 0, ctx.now));
  }
  return done;
}

}  // namespace

Family stream_info_commands() {
  static constexpr Binding bindings[] = {{"xinfo|consumers", consumers},
                                         {"xinfo|groups", groups},

                                         {"xinfo|stream", stream_info}};
  return bindings;
}

}  // namespace seawall::backend
