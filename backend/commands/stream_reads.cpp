#include "backend/commands/streams.h"
#include "backend/engine/room.h"

namespace seawall::backend {
namespace {

constexpr std::string_view key_is_gone = "UNBLOCKED the stream key no longer exists";

struct ReadOptions {
  std::optional<int64_t> timeout;
  /// Zero is no limit.
  size_t count = 0;
  std::optional<std::string_view> group;
  std::string_view consumer;
  bool acknowledged = true;
  Args keys;
  Args ids;

  static Result<ReadOptions> parse(Context& ctx, Arguments& args, bool for_group) {
    const auto only_for_groups = [](std::string_view option) {
      return fail("ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
                  option);
    };
    ReadOptions options;
    while (!args.take("streams", 1)) {
      if (args.take("block", 1)) {
        if (ctx.in_script)
          return fail("ERR {} command is not allowed with BLOCK option from scripts", args[0]);
        options.timeout = TRY(timeout_from_milliseconds(ctx, args.next()));
      } else if (args.take("count", 1)) {
        options.count = std::max<int64_t>(0, TRY(args.integer()));
      } else if (args.take("group", 2)) {
        if (!for_group) return only_for_groups("GROUP");
        options.group = args.next();
        options.consumer = args.next();
      } else if (args.take("noack")) {
        if (!for_group) return only_for_groups("NOACK");
        options.acknowledged = false;
      } else {
        return wire::syntax_error();
      }
    }
    if (args.remaining() % 2 != 0)
      return Error(
          "ERR Unbalanced XREAD list of streams: for each stream key an ID or '$' must be "
          "specified.");
    if (for_group && !options.group) return Error("ERR Missing GROUP option for XREADGROUP");
    options.keys = args.next(args.remaining() / 2);
    options.ids = args.rest();
    // A client that has waited is served from the key that woke it, and from no other.
    for (size_t i = 0; ctx.woken_by && i < options.keys.size(); ++i) {
      if (options.keys[i] != ctx.woken_by) continue;
      options.keys = options.keys.subspan(i, 1);
      options.ids = options.ids.subspan(i, 1);
    }
    return options;
  }
};

// Writes the map from keys to their entries, which is an array of pairs in RESP2.
class StreamsReply {
 public:
  explicit StreamsReply(Reply& out) : out_(out), mark_(out.mark()) {}

  void open(std::string_view key) {
    if (!out_.resp3()) out_.array(2);
    out_.bulk(key);
    ++count_;
  }

  /// False, and nothing is written, if no key was opened.
  bool close() {
    if (count_ == 0) return false;
    out_.resp3() ? out_.map_at(mark_, count_) : out_.array_at(mark_, count_);
    return true;
  }

 private:
  Reply& out_;
  size_t mark_;
  size_t count_ = 0;
};

Outcome xread(Context& ctx, Arguments args, Reply& out) {
  const ReadOptions options = TRY(ReadOptions::parse(ctx, args, false));
  std::vector<std::pair<const Stream*, StreamId>> reads;
  for (size_t i = 0; i < options.keys.size(); ++i) {
    const Stream* stream = TRY(read_or_empty<Stream>(ctx, options.keys[i]));
    if (options.ids[i] == ">")
      return Error(
          "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
          "<consumer> option.");
    reads.emplace_back(stream,
                       options.ids[i] == "$" ? stream->last_id : TRY(parse_id(options.ids[i])));
  }

  StreamsReply streams(out);
  Repeats repeats(ctx);
  for (size_t i = 0; i < reads.size(); ++i) {
    const auto [stream, seen] = reads[i];
    if (stream->log.last_id() <= seen) continue;
    streams.open(options.keys[i]);
    const size_t mark = out.mark();
    reply_entries(out, *stream, *seen.next(), StreamId::max(), options.count);
    repeats.add(stream, out.mark() - mark);
    TRY(repeats.check());
  }
  if (streams.close()) return done;
  if (!options.timeout) {
    out.null_array();
    return done;
  }
  // "$" means the last id as of now, not as of when the command runs again.
  std::vector<StreamIdText> ids;
  ids.reserve(reads.size());
  for (const auto& read : reads) ids.emplace_back(read.second);
  std::vector<std::string_view> retry(args.all().begin(), options.ids.begin());
  retry.insert(retry.end(), ids.begin(), ids.end());
  return wait_or_time_out(ctx, out, {options.keys, Type::stream, *options.timeout, retry});
}

struct GroupRead {
  GroupName where;
  Stream* stream;
  ConsumerGroup* group;
  /// Asks for the consumer's own pending entries after this one, instead of new entries.
  std::optional<StreamId> history;
};

Result<GroupRead> find_group_read(Context& ctx, const ReadOptions& options, size_t index) {
  Stream* stream = TRY(ctx.edit<Stream>(options.keys[index]));
  ConsumerGroup* group = stream == nullptr ? nullptr : stream->find_group(*options.group);
  if (group == nullptr && ctx.woken_by)
    return Error(stream == nullptr
                     ? key_is_gone
                     : "NOGROUP the consumer group this client was blocked on no longer exists");
  if (group == nullptr)
    return fail("NOGROUP No such key '{}' or consumer group '{}' in XREADGROUP with GROUP option",
                options.keys[index], *options.group);
  if (options.ids[index] == "$")
    return Error(
        "ERR The $ ID is meaningless in the context of XREADGROUP: you want to read the history of "
        "this consumer by specifying a proper ID, or use the > ID to get new messages. The $ ID "
        "would just return an empty result set.");
  const StreamId id =
      options.ids[index] == ">" ? StreamId::max() : TRY(parse_id(options.ids[index]));
  return GroupRead{{options.keys[index], *options.group},
                   stream,
                   group,
                   id == StreamId::max() ? std::nullopt : std::optional(id)};
}

// Each writes entries with no header, and says how many.

size_t deliver_new(Context& ctx, Reply& out, const GroupRead& read, Consumer& consumer,
                   const ReadOptions& options) {
  size_t count = 0;
  const StreamId first = *read.group->last_delivered.next();
  read.stream->log.walk(first, StreamId::max(), false, [&](const StreamEntry& entry) {
    read.stream->advance(*read.group, entry.id);
    if (options.acknowledged) {
      const Delivery delivery{entry.id, &consumer, ctx.now, 1};
      read.group->record(delivery);
      note_delivery(ctx, read.where, delivery);
    }
    reply_entry(out, entry);
    return ++count != options.count;
  });
  note_progress(ctx, read.where, *read.group);
  return count;
}

size_t deliver_again(Context& ctx, Reply& out, const GroupRead& read, Consumer& consumer,
                     const ReadOptions& options) {
  size_t count = 0;
  read.group->walk_pending(&consumer, *read.history->next(), [&](Delivery& delivery) {
    if (const auto entry = read.stream->log.find(delivery.id)) {
      reply_entry(out, *entry);
      delivery.time = ctx.now;
      ++delivery.count;
      note_delivery(ctx, read.where, delivery);
    } else {
      out.array(2);
      out.bulk(StreamIdText(delivery.id));
      out.null_array();
    }
    return ++count != options.count;
  });
  return count;
}

Status check_handout(const Context& ctx, const std::vector<GroupRead>& reads,
                     const ReadOptions& options) {
  size_t longest_key = 0;
  for (const std::string_view key : options.keys) longest_key = std::max(longest_key, key.size());
  Handout handout(ctx, longest_key + options.group->size() + options.consumer.size());
  if (!handout.is_needed(reads.size())) return {};
  // Many small entries are as much work as a large one.
  Repeats streams(ctx);
  for (const GroupRead& read : reads) {
    size_t count = 0;
    const auto add = [&](const StreamEntry* entry) {
      return handout.add(entry) && ++count != options.count;
    };
    if (!read.history) {
      const StreamId first = read.group->last_delivered.next().value_or(StreamId::max());
      read.stream->log.walk(first, StreamId::max(), false,
                            [&](const StreamEntry& entry) { return add(&entry); });
    } else if (const Consumer* consumer = read.group->find_consumer(options.consumer)) {
      read.group->walk_pending(consumer, *read.history->next(), [&](const Delivery& delivery) {
        const auto entry = read.stream->log.find(delivery.id);
        return add(entry ? &*entry : nullptr);
      });
    }
    streams.add(read.stream, count * 4 * bytes_beside_a_word);
    TRY(streams.check());
  }
  return handout.check(ctx);
}

Outcome xreadgroup(Context& ctx, Arguments args, Reply& out) {
  const ReadOptions options = TRY(ReadOptions::parse(ctx, args, true));
  std::vector<GroupRead> reads;
  for (size_t i = 0; i < options.keys.size(); ++i)
    reads.push_back(TRY(find_group_read(ctx, options, i)));
  TRY(check_handout(ctx, reads, options));

  StreamsReply streams(out);
  for (size_t i = 0; i < reads.size(); ++i) {
    const GroupRead& read = reads[i];
    if (!read.history && read.stream->log.last_id() <= read.group->last_delivered) continue;
    Consumer& consumer = meet_consumer(ctx, read.where, *read.group, options.consumer);
    streams.open(options.keys[i]);
    const size_t mark = out.mark();
    const auto deliver = read.history ? deliver_again : deliver_new;
    out.array_at(mark, deliver(ctx, out, read, consumer, options));
  }
  if (streams.close()) return done;
  if (options.timeout)
    return wait_or_time_out(ctx, out,
                            {.keys = options.keys,
                             .type = Type::stream,
                             .timeout = *options.timeout,
                             .error_if_gone = key_is_gone});
  out.null_array();
  return done;
}

}  // namespace

Family stream_read_commands() {
  static constexpr Binding bindings[] = {{"xread", xread}, {"xreadgroup", xreadgroup}};
  return bindings;
}

}  // namespace seawall::backend
