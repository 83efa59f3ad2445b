#include "backend/commands/streams.h"

#include <algorithm>

namespace seawall::backend {
namespace {

Error invalid_id() { return Error("ERR Invalid stream ID specified as stream command argument"); }

// Laxer than other integers: leading blanks, a plus sign and leading zeros pass.
std::optional<uint64_t> parse_id_part(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  text.remove_prefix(text.starts_with('+'));
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return value;
}

// The id that XADD is asked for; what is left open is chosen by the stream.
struct WantedId {
  std::optional<uint64_t> ms;
  std::optional<uint64_t> sequence;

  static Result<WantedId> parse(std::string_view word) {
    if (word == "*") return WantedId{};
    const bool open = word.ends_with("-*") && word.find('-') == word.size() - 2;
    const StreamId id = TRY(parse_id(open ? word.substr(0, word.size() - 2) : word));
    return WantedId{id.ms, open ? std::nullopt : std::optional(id.sequence)};
  }

  Result<StreamId> after(StreamId last, uint64_t now) const {
    const auto next = last.next();
    if (!next)
      return Error("ERR The stream has exhausted the last possible ID, unable to add more items");
    if (!ms) return std::max(*next, StreamId{now, 0});
    const StreamId id{*ms, sequence.value_or(*ms == last.ms ? last.sequence + 1 : 0)};
    if (id > last) return id;
    return Error(
        "ERR The ID specified in XADD is equal or smaller than the target stream top item");
  }
};

// The options of XTRIM, which XADD has too.
class TrimOptions {
 public:
  /// False if the next word is not one of them.
  Result<bool> take(Arguments& args) {
    if (args.take("limit", 1)) {
      limit_ = TRY(args.integer());
      if (*limit_ < 0) return Error("ERR The LIMIT argument must be >= 0.");
      return true;
    }
    const bool by_length = args.take("maxlen", 1);
    if (!by_length && !args.take("minid", 1)) return false;
    if (trim_)
      return Error(
          "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    trim_ = StreamTrim{.approximate = args.take("~", 1)};
    if (!trim_->approximate) args.take("=", 1);
    if (by_length) {
      const int64_t length = TRY(args.integer());
      if (length < 0) return Error("ERR The MAXLEN argument must be >= 0.");
      trim_->max_length = length;
    } else {
      trim_->min_id = TRY(parse_id(args.next()));
    }
    return true;
  }

  Result<std::optional<StreamTrim>> finish(const BlockLimits& block, bool required) {
    if (!trim_ && limit_.value_or(0) != 0)
      return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (!trim_ && required)
      return Error("ERR syntax error, XTRIM must be called with a trimming strategy");
    if (trim_ && trim_->approximate) {
      // By default one call drops about a hundred blocks at most.
      const size_t entries = block.entries == 0 ? 100 : std::min<size_t>(block.entries, 10000);
      trim_->limit = !limit_ ? 100 * entries : *limit_ == 0 ? SIZE_MAX : *limit_;
    } else if (limit_) {
      return Error("ERR syntax error, LIMIT cannot be used without the special ~ option");
    }
    return trim_;
  }

 private:
  std::optional<StreamTrim> trim_;
  std::optional<int64_t> limit_;
};

size_t trim_stream(Context& ctx, std::string_view key, Stream& stream, const StreamTrim& trim) {
  const size_t removed = stream.log.trim(trim);
  if (removed == 0) return 0;
  ctx.changed(key, Event::stream, "xtrim");
  // Where an approximate trim stops depends on the blocks, which a copy may have cut elsewhere.
  ctx.log_as({"XTRIM", key, "MAXLEN", wire::NumberText(static_cast<int64_t>(stream.size()))});
  return removed;
}

Outcome xadd(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  TrimOptions options;
  bool creates = true;
  while (args.more() && args.peek() != "*") {
    if (args.take("nomkstream"))
      creates = false;
    else if (!TRY(options.take(args)))
      break;
  }
  const WantedId wanted = args.more() ? TRY(WantedId::parse(args.next())) : WantedId{};
  const auto trim = TRY(options.finish(ctx.limits().stream, false));
  if (!args.more() || args.remaining() % 2 != 0) return args.wrong_arity();
  if (wanted.ms == 0 && wanted.sequence == 0)
    return Error("ERR The ID specified in XADD must be greater than 0-0");

  Stream* stream = creates ? TRY(ctx.edit_or_create<Stream>(key)) : TRY(ctx.edit<Stream>(key));
  if (stream == nullptr) {
    out.null();
    return done;
  }
  const StreamId id = TRY(wanted.after(stream->last_id, ctx.now));
  const Args fields = args.rest();
  stream->append(id, fields, ctx.limits().stream);
  if (ctx.logs()) {
    const StreamIdText text(id);
    std::vector<std::string_view> effect{"XADD", key, text};
    effect.insert(effect.end(), fields.begin(), fields.end());
    ctx.log_as(effect);
  }
  ctx.changed(key, Event::stream, "xadd");
  if (trim) trim_stream(ctx, key, *stream, *trim);
  out.bulk(StreamIdText(id));
  return done;
}

Outcome xtrim(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  TrimOptions options;
  while (args.more())
    if (!TRY(options.take(args))) return wire::syntax_error();
  const auto trim = TRY(options.finish(ctx.limits().stream, true));
  Stream* stream = TRY(ctx.edit<Stream>(key));
  return reply_integer(out, stream == nullptr ? 0 : trim_stream(ctx, key, *stream, *trim));
}

Outcome xdel(Context& ctx, Arguments args, Reply& out) {
  Stream* stream = TRY(ctx.edit<Stream>(args.next()));
  if (stream == nullptr) return reply_integer(out, 0);
  size_t removed = 0;
  for (const StreamId id : TRY(parse_ids(args.rest()))) removed += stream->erase(id);
  if (removed > 0) ctx.changed(args[1], Event::stream, "xdel");
  return reply_integer(out, removed);
}

template <bool Reverse>
Outcome range(Context& ctx, Arguments args, Reply& out) {
  const Args words = args.next(3);
  const StreamId low = TRY(parse_start(words[Reverse ? 2 : 1]));
  const StreamId high = TRY(parse_end(words[Reverse ? 1 : 2]));
  int64_t count = INT64_MAX;
  while (args.take("count", 1)) count = TRY(args.integer());
  TRY(args.end());
  const Stream* stream = TRY(ctx.read<Stream>(words[0]));
  if (stream == nullptr)
    out.array(0);
  else if (count <= 0)
    out.null_array();
  else
    reply_entries(out, *stream, low, high, count, Reverse);
  return done;
}

Outcome xsetid(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  const StreamId id = TRY(parse_id(args.next()));
  std::optional<int64_t> added;
  StreamId max_deleted;
  while (args.more()) {
    if (args.take("entriesadded", 1)) {
      added = TRY(args.integer());
      if (*added < 0) return Error("ERR entries_added must be positive");
    } else if (args.take("maxdeletedid", 1)) {
      max_deleted = TRY(parse_id(args.next()));
      if (id < max_deleted)
        return Error(
            "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
    } else {
      return wire::syntax_error();
    }
  }
  Stream* stream = TRY(ctx.edit<Stream>(key));
  if (stream == nullptr) return Error("ERR no such key");
  if (id < stream->log.last_id())
    return Error("ERR The ID specified in XSETID is smaller than the target stream top item");
  if (added && static_cast<size_t>(*added) < stream->size())
    return Error(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  stream->last_id = id;
  if (added) stream->entries_added = *added;
  if (max_deleted != StreamId{}) stream->max_deleted_id = max_deleted;
  ctx.count_change();
  ctx.notify(key, Event::stream, "xsetid");
  out.ok();
  return done;
}

}  // namespace

Result<StreamId> parse_id(std::string_view word, uint64_t default_sequence) {
  const size_t dash = word.find('-');
  const auto ms = parse_id_part(word.substr(0, dash));
  const auto sequence = dash == word.npos ? default_sequence : parse_id_part(word.substr(dash + 1));
  if (!ms || !sequence) return invalid_id();
  return StreamId{*ms, *sequence};
}

Result<std::vector<StreamId>> parse_ids(Args words) {
  std::vector<StreamId> ids;
  for (const std::string_view word : words) ids.push_back(TRY(parse_id(word)));
  return ids;
}

Result<StreamId> parse_id_or_extreme(std::string_view word, uint64_t default_sequence) {
  if (word == "-") return StreamId{};
  if (word == "+") return StreamId::max();
  return parse_id(word, default_sequence);
}

Result<StreamId> parse_start(std::string_view word) {
  if (!word.starts_with('(')) return parse_id_or_extreme(word);
  if (const auto id = TRY(parse_id(word.substr(1))).next()) return *id;
  return Error("ERR invalid start ID for the interval");
}

Result<StreamId> parse_end(std::string_view word) {
  if (!word.starts_with('(')) return parse_id_or_extreme(word, UINT64_MAX);
  if (const auto id = TRY(parse_id(word.substr(1), UINT64_MAX)).previous()) return *id;
  return Error("ERR invalid end ID for the interval");
}

void reply_entry(Reply& out, const StreamEntry& entry) {
  out.array(2);
  out.bulk(StreamIdText(entry.id));
  out.array(2 * entry.field_count);
  entry.for_each_field([&](std::string_view name, std::string_view value) {
    out.bulk(name);
    out.bulk(value);
  });
}

void reply_entries(Reply& out, const Stream& stream, StreamId low, StreamId high, size_t count,
                   bool reverse) {
  const size_t mark = out.mark();
  size_t written = 0;
  stream.log.walk(low, high, reverse, [&](const StreamEntry& entry) {
    reply_entry(out, entry);
    return ++written != count;
  });
  out.array_at(mark, written);
}

Family stream_commands() {
  static constexpr Binding bindings[] = {
      {"xadd", xadd},
      {"xdel", xdel},
      {"xlen", reply_size<Stream>},
      {"xrange", range<false>},
      {"xrevrange", range<true>},
      {"xsetid", xsetid},
      {"xtrim", xtrim},
  };
  return bindings;
}

}  // namespace seawall::backend
