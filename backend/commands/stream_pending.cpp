#include <algorithm>

#include "backend/commands/streams.h"

namespace seawall::backend {
namespace {

Error no_key_or_group(const Arguments& args) {
  return fail("NOGROUP No such key '{}' or consumer group '{}'", args[1], args[2]);
}

Outcome xack(Context& ctx, Arguments args, Reply& out) {
  Stream* stream = TRY(ctx.edit<Stream>(args.next()));
  ConsumerGroup* group = stream == nullptr ? nullptr : stream->find_group(args.next());
  if (group == nullptr) return reply_integer(out, 0);
  size_t count = 0;
  for (const StreamId id : TRY(parse_ids(args.rest()))) count += group->acknowledge(id);
  if (count > 0) ctx.count_change();
  return reply_integer(out, count);
}

Result<const ConsumerGroup*> read_group(Context& ctx, const Arguments& args) {
  if (const auto* group = TRY(read_or_empty<Stream>(ctx, args[1]))->find_group(args[2]))
    return group;
  return no_key_or_group(args);
}

void reply_summary(Reply& out, const ConsumerGroup& group) {
  out.array(4);
  out.integer(group.pending().size());
  if (group.pending().empty()) {
    out.null();
    out.null();
    return out.null_array();
  }
  out.bulk(StreamIdText(group.pending().front().id));
  out.bulk(StreamIdText(group.pending().back().id));
  const size_t mark = out.mark();
  size_t busy = 0;
  for (const auto& [name, consumer] : group.consumers()) {
    if (consumer.pending.empty()) continue;
    out.array(2);
    out.bulk(name);
    out.bulk_integer(consumer.pending.size());
    ++busy;
  }
  out.array_at(mark, busy);
}

Outcome xpending(Context& ctx, Arguments args, Reply& out) {
  args.next(2);
  if (!args.more()) {
    reply_summary(out, *TRY(read_group(ctx, args)));
    return done;
  }
  if (args.remaining() < 3 || args.remaining() > 6) return wire::syntax_error();
  const int64_t min_idle = args.take("idle") ? TRY(args.integer()) : 0;
  if (args.remaining() < 3) return wire::syntax_error();
  const Args interval = args.next(2);
  const int64_t count = TRY(args.integer());
  const StreamId low = TRY(parse_start(interval[0]));
  const StreamId high = TRY(parse_end(interval[1]));
  const ConsumerGroup& group = *TRY(read_group(ctx, args));
  const Consumer* consumer = args.more() ? group.find_consumer(args.peek()) : nullptr;

  const size_t mark = out.mark();
  int64_t written = 0;
  Repeats names(ctx);
  if (count > 0 && (consumer != nullptr || !args.more())) {
    group.walk_pending(consumer, low, [&](const Delivery& delivery) {
      if (delivery.id > high) return false;
      if (delivery.idle(ctx.now) < min_idle) return true;
      out.array(4);
      out.bulk(StreamIdText(delivery.id));
      out.bulk(delivery.consumer->name);
      out.integer(delivery.idle(ctx.now));
      out.integer(delivery.count);
      names.add(delivery.consumer->name);
      return ++written < count && names.check().ok();
    });
  }
  TRY(names.check());
  out.array_at(mark, written);
  return done;
}

// Hands pending entries to one consumer, for XCLAIM and XAUTOCLAIM: `key group consumer ...`.
struct Claim {
  enum class Fate : uint8_t { skipped, claimed, deleted };

  Stream* stream = nullptr;
  ConsumerGroup* group = nullptr;
  int64_t min_idle = 0;
  int64_t time = 0;
  int64_t retry_count = -1;
  bool force = false;
  bool ids_only = false;

  Status find_group(Context& ctx, const Arguments& args) {
    stream = TRY(ctx.edit<Stream>(args[1]));
    group = stream == nullptr ? nullptr : stream->find_group(args[2]);
    if (group == nullptr) return no_key_or_group(args);
    return {};
  }

  static Handout handout_for(const Context& ctx, const Arguments& args) {
    return {ctx, args[1].size() + args[2].size() + args[3].size()};
  }

  /// Counts an entry that may be claimed, as `Handout::add` does.
  bool add_to(Handout& handout, StreamId id) const {
    const auto entry = ids_only ? std::nullopt : stream->log.find(id);
    return handout.add(entry ? &*entry : nullptr);
  }

  /// Replies with the entry if it is claimed.
  Fate claim(Context& ctx, const Arguments& args, Reply& out, StreamId id) const {
    const auto entry = stream->log.find(id);
    if (!entry) {
      if (!group->acknowledge(id)) return Fate::skipped;
      ctx.count_change();
      ctx.log_as({"XACK", args[1], args[2], StreamIdText(id)});
      return Fate::deleted;
    }
    const Delivery* known = group->find_delivery(id);
    if (known == nullptr ? !force : known->idle(ctx.now) < min_idle) return Fate::skipped;
    const uint64_t count = (known == nullptr ? 1 : known->count) + !ids_only;
    Consumer& consumer = meet_consumer(ctx, {args[1], args[2]}, *group, args[3]);
    const Delivery delivery{id, &consumer, time, retry_count < 0 ? count : retry_count};
    group->record(delivery);
    note_delivery(ctx, {args[1], args[2]}, delivery);
    ids_only ? out.bulk(StreamIdText(id)) : reply_entry(out, *entry);
    return Fate::claimed;
  }
};

Result<int64_t> claim_number(Arguments& args, std::string_view what) {
  if (const auto value = wire::parse_integer(args.next())) return *value;
  return fail("ERR Invalid {} argument for {}", what, wire::upper(args.command().name));
}

Outcome xclaim(Context& ctx, Arguments args, Reply& out) {
  Claim claim{.time = ctx.now};
  TRY(claim.find_group(ctx, args));
  args.next(3);
  claim.min_idle = TRY(claim_number(args, "min-idle-time"));
  std::vector<StreamId> ids;
  while (args.more() && parse_id(args.peek()).ok()) ids.push_back(*parse_id(args.next()));
  StreamId last_id;
  while (args.more()) {
    if (args.take("force"))
      claim.force = true;
    else if (args.take("justid"))
      claim.ids_only = true;
    else if (args.take("idle", 1))
      claim.time = ctx.now - std::max<int64_t>(0, TRY(claim_number(args, "IDLE option")));
    else if (args.take("time", 1))
      claim.time = TRY(claim_number(args, "TIME option"));
    else if (args.take("retrycount", 1))
      claim.retry_count = TRY(claim_number(args, "RETRYCOUNT option"));
    else if (args.take("lastid", 1))
      last_id = TRY(parse_id(args.next()));
    else
      return fail("ERR Unrecognized XCLAIM option '{}'", args.peek());
  }
  if (claim.time < 0 || (claim.time > ctx.now && !ctx.replaying)) claim.time = ctx.now;

  if (Handout handout = Claim::handout_for(ctx, args); handout.is_needed(ids.size())) {
    for (size_t i = 0; i < ids.size() && claim.add_to(handout, ids[i]);) ++i;
    TRY(handout.check(ctx));
  }
  if (last_id > claim.group->last_delivered) {
    claim.group->last_delivered = last_id;
    note_progress(ctx, {args[1], args[2]}, *claim.group);
  }
  const size_t mark = out.mark();
  size_t claimed = 0;
  for (const StreamId id : ids) claimed += claim.claim(ctx, args, out, id) == Claim::Fate::claimed;
  out.array_at(mark, claimed);
  return done;
}

std::optional<StreamId> pending_from(const ConsumerGroup& group, std::optional<StreamId> from) {
  std::optional<StreamId> found;
  if (!from) return found;
  group.walk_pending(nullptr, *from, [&](const Delivery& delivery) {
    found = delivery.id;
    return false;
  });
  return found;
}

Outcome xautoclaim(Context& ctx, Arguments args, Reply& out) {
  constexpr size_t looks_each = 10;
  Claim claim{.time = ctx.now};
  args.next(3);
  claim.min_idle = TRY(claim_number(args, "min-idle-time"));
  const StreamId start = TRY(parse_start(args.next()));
  size_t count = 100;
  while (args.more()) {
    if (args.take("count", 1))
      count = TRY(args.integer(1, INT64_MAX / 16, "ERR COUNT must be > 0"));
    else if (args.take("justid"))
      claim.ids_only = true;
    else
      return wire::syntax_error();
  }
  TRY(claim.find_group(ctx, args));

  if (Handout handout = Claim::handout_for(ctx, args); handout.is_needed(1)) {
    size_t looks = count * looks_each;
    claim.group->walk_pending(nullptr, start, [&](const Delivery& delivery) {
      return claim.add_to(handout, delivery.id) && --looks > 0;
    });
    TRY(handout.check(ctx));
  }

  // The cursor comes first in the reply but is known last, so the entries are written aside.
  wire::Buffer entries;
  Reply aside(entries, out.protocol());
  size_t claimed = 0;
  std::vector<StreamId> deleted;
  auto cursor = pending_from(*claim.group, start);
  for (size_t looks = count * looks_each; cursor && looks > 0 && claimed + deleted.size() < count;
       --looks) {
    const Claim::Fate fate = claim.claim(ctx, args, aside, *cursor);
    claimed += fate == Claim::Fate::claimed;
    if (fate == Claim::Fate::deleted) deleted.push_back(*cursor);
    cursor = pending_from(*claim.group, cursor->next());
  }

  out.array(3);
  out.bulk(StreamIdText(cursor.value_or(StreamId{})));
  out.array(claimed);
  out.raw(entries.view());
  out.array(deleted.size());
  for (const StreamId id : deleted) out.bulk(StreamIdText(id));
  return done;
}

}  // namespace

Family stream_pending_commands() {
  static constexpr Binding bindings[] = {
      {"xack", xack}, {"xautoclaim", xautoclaim}, {"xclaim", xclaim}, {"xpending", xpending}};
  return bindings;
}

}  // namespace seawall::backend
