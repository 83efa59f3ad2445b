#include <algorithm>

#include "backend/commands/collections.h"
#include "backend/commands/repeats.h"
#include "backend/engine/room.h"
#include "backend/store/zero_pages.h"
#include "backend/types/bits.h"

namespace seawall::backend {
namespace {

// With a `width`, "#n" is the offset of the nth field of that width.
Result<uint64_t> parse_offset(const Context& ctx, std::string_view word, unsigned width = 0) {
  const bool scaled = width > 0 && word.starts_with('#');
  const auto number = wire::parse_integer(word.substr(scaled));
  int64_t offset = 0;
  if (!number || __builtin_mul_overflow(*number, scaled ? width : 1, &offset) || offset < 0 ||
      !ctx.check_string_size(offset / 8 + 1).ok())
    return Error("ERR bit offset is not an integer or out of range");
  return offset;
}

// A string, padded with zeros to be at least `size` long.
struct Padded {
  std::span<char> bytes;
  bool grown;

  static Result<Padded> of(Context& ctx, std::string_view key, size_t size) {
    Entry* entry = TRY(ctx.edit_string(key));
    TRY(check_room_for_string(ctx, entry, std::max(size, entry ? entry->string().size() : 0)));
    if (entry != nullptr && entry->string().size() >= size) return Padded{entry->bytes(), false};
    return Padded{ctx.resize_string(key, entry, size), true};
  }

  std::string_view view() const { return {bytes.data(), bytes.size()}; }
};

Result<std::string_view> read_or_blank(Context& ctx, std::string_view key) {
  const Entry* entry = TRY(ctx.read_string(key));
  return entry == nullptr ? std::string_view() : entry->string();
}

Outcome setbit(Context& ctx, Arguments args, Reply& out) {
  const bits::Field bit{TRY(parse_offset(ctx, args[2]))};
  const int64_t value =
      TRY(wire::to_integer(args[3], 0, 1, "ERR bit is not an integer or out of range"));
  const Padded string = TRY(Padded::of(ctx, args[1], bit.end_byte()));
  const int64_t old = bit.read(string.view());
  bit.write(string.bytes, value);
  if (string.grown || old != value) ctx.changed(args[1], Event::string, "setbit");
  return reply_integer(out, old);
}

Outcome getbit(Context& ctx, Arguments args, Reply& out) {
  const bits::Field bit{TRY(parse_offset(ctx, args[2]))};
  return reply_integer(out, bit.read(TRY(read_or_blank(ctx, args[1]))));
}

// Indexes of bytes or of bits, negative ones from the end.
struct BitRange {
  int64_t start = 0;
  int64_t end = -1;
  int64_t bits_each = 8;

  Status parse_unit(std::string_view word) {
    if (wire::is_word(word, "bit"))
      bits_each = 1;
    else if (!wire::is_word(word, "byte"))
      return wire::syntax_error();
    return {};
  }

  /// The first and the last bit.
  std::optional<std::pair<uint64_t, uint64_t>> within(std::string_view bytes) const {
    const auto size = static_cast<int64_t>(bytes.size()) * 8 / bits_each;
    const auto resolve = [&](int64_t index) {
      return index < 0 ? std::max<int64_t>(0, size + index) : index;
    };
    const int64_t first = resolve(start);
    const int64_t last = std::min(resolve(end), size - 1);
    if (first > last) return std::nullopt;
    return std::pair(first * bits_each, (last + 1) * bits_each - 1);
  }
};

Outcome bitcount(Context& ctx, Arguments args, Reply& out) {
  const Entry* entry = TRY(ctx.read_string(args.next()));
  if (entry == nullptr) return reply_integer(out, 0);
  if (args.remaining() == 1 || args.remaining() > 3) return wire::syntax_error();
  BitRange range;
  if (args.more()) {
    range.start = TRY(args.integer());
    range.end = TRY(args.integer());
    if (range.end < range.start && range.start < 0) return reply_integer(out, 0);
    if (args.more()) TRY(range.parse_unit(args.next()));
  }
  const auto span = range.within(entry->string());
  return reply_integer(out, span ? bits::count(entry->string(), span->first, span->second) : 0);
}

Outcome bitpos(Context& ctx, Arguments args, Reply& out) {
  const int64_t bit = TRY(wire::to_integer(args[2]));
  if (bit != 0 && bit != 1) return Error("ERR The bit argument must be 1 or 0.");
  const Entry* entry = TRY(ctx.read_string(args[1]));
  if (entry == nullptr) return reply_integer(out, -bit);
  if (args.size() > 6) return wire::syntax_error();
  BitRange range;
  const bool bounded = args.size() > 4;
  if (args.size() > 3) range.start = TRY(wire::to_integer(args[3]));
  if (args.size() > 5) TRY(range.parse_unit(args[5]));
  if (bounded) range.end = TRY(wire::to_integer(args[4]));
  const auto span = range.within(entry->string());
  if (!span) return reply_integer(out, -1);
  // With no end given, zeros go on past the string.
  const uint64_t fallback = bit == 0 && !bounded ? span->second + 1 : -1;
  return reply_integer(
      out, bits::find(entry->string(), bit, span->first, span->second).value_or(fallback));
}

/// Works a piece at a time, which stays in the cache. `sources` come longest first.
void fill_with_combination(std::span<char> target, Args sources, bits::Operation operation,
                           bool inverts) {
  std::array<char, 16 << 10> buffer;
  fill_with_zeros(target);
  const bool needs_all = operation == bits::Operation::bit_and;
  const size_t end = (needs_all ? sources.back() : sources.front()).size();
  for (size_t at = 0; at < end; at += buffer.size()) {
    const std::span piece(buffer.data(), sources[0].copy(buffer.data(), buffer.size(), at));
    for (size_t i = 1; i < sources.size() && sources[i].size() > at; ++i)
      bits::combine(operation, piece, sources[i].substr(at, piece.size()));
    if (inverts) bits::invert(piece);
    copy_onto_zeros({piece.data(), piece.size()}, &target[at]);
  }
}

Outcome bitop(Context& ctx, Arguments args, Reply& out) {
  const bool inverts = args.take("not");
  bits::Operation operation = bits::Operation::bit_or;
  if (inverts) {
    if (args.remaining() > 2)
      return Error("ERR BITOP NOT must be called with a single source key.");
  } else if (args.take("and")) {
    operation = bits::Operation::bit_and;
  } else if (args.take("xor")) {
    operation = bits::Operation::bit_xor;
  } else if (!args.take("or")) {
    return wire::syntax_error();
  }
  const std::string_view target = args.next();
  std::vector<std::string_view> sources;
  Repeats repeats(ctx);
  for (const std::string_view key : args.rest())
    repeats.add(sources.emplace_back(TRY(read_or_blank(ctx, key))));
  TRY(repeats.check());
  std::sort(sources.begin(), sources.end(), [](auto a, auto b) { return a.size() > b.size(); });
  const size_t size = sources[0].size();

  if (size == 0) {
    ctx.erase(target);
    return reply_integer(out, 0);
  }
  TRY(check_room(ctx, size));
  Entry* result = Entry::make_string(target, size, never);
  fill_with_combination(result->bytes(), sources, operation, inverts);
  ctx.put(result);
  ctx.changed(target, Event::string, "set");
  return reply_integer(out, size);
}

struct FieldStep {
  enum class Kind : uint8_t { get, set, increment };

  Kind kind;
  bits::Overflow overflow;
  bits::Field field;
  int64_t operand = 0;
};

Result<bits::Field> parse_field(const Context& ctx, Arguments& args) {
  const std::string_view type = args.next();
  const bool is_signed = type.starts_with('i');
  const int64_t width =
      is_signed || type.starts_with('u') ? wire::parse_integer(type.substr(1)).value_or(0) : 0;
  if (width < 1 || width > 63 + is_signed)
    return Error(
        "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but "
        "i64 is.");
  return bits::Field{TRY(parse_offset(ctx, args.next(), width)), static_cast<unsigned>(width),
                     is_signed};
}

Result<bits::Overflow> parse_overflow(Arguments& args) {
  if (args.take("wrap")) return bits::Overflow::wrap;
  if (args.take("sat")) return bits::Overflow::saturate;
  if (args.take("fail")) return bits::Overflow::fail;
  return Error("ERR Invalid OVERFLOW type specified");
}

Result<FieldStep::Kind> parse_kind(Arguments& args) {
  if (args.take("get", 2)) return FieldStep::Kind::get;
  if (args.take("set", 3)) return FieldStep::Kind::set;
  if (args.take("incrby", 3)) return FieldStep::Kind::increment;
  return wire::syntax_error();
}

// Replies to one step, and says whether that counts as a write.
bool apply(const FieldStep& step, const Padded& string, Reply& out) {
  const int64_t old = step.field.read(string.view());
  const auto value = step.kind == FieldStep::Kind::get ? old
                     : step.kind == FieldStep::Kind::set
                         ? step.field.assign(step.operand, step.overflow)
                         : step.field.add(old, step.operand, step.overflow);
  value ? out.integer(step.kind == FieldStep::Kind::set ? old : *value) : out.null();
  if (!value || step.kind == FieldStep::Kind::get) return false;
  step.field.write(string.bytes, *value);
  return string.grown || *value != old;
}

Outcome bitfield(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  std::vector<FieldStep> steps;
  bits::Overflow overflow = bits::Overflow::wrap;
  size_t written_size = 0;
  while (args.more()) {
    if (args.take("overflow", 1)) {
      overflow = TRY(parse_overflow(args));
      continue;
    }
    FieldStep step{TRY(parse_kind(args)), overflow, TRY(parse_field(ctx, args))};
    if (step.kind != FieldStep::Kind::get) {
      step.operand = TRY(args.integer());
      written_size = std::max(written_size, step.field.end_byte());
    }
    steps.push_back(step);
  }

  if (written_size == 0) {
    const std::string_view bytes = TRY(read_or_blank(ctx, key));
    out.array(steps.size());
    for (const FieldStep& step : steps) out.integer(step.field.read(bytes));
    return done;
  }
  if (args.command().is(wire::flag::readonly))
    return Error("ERR BITFIELD_RO only supports the GET subcommand");
  const Padded string = TRY(Padded::of(ctx, key, written_size));
  bool changed = false;
  out.array(steps.size());
  for (const FieldStep& step : steps) changed |= apply(step, string, out);
  if (changed || string.grown) ctx.signal(key);
  if (changed) ctx.notify(key, Event::string, "setbit");
  return done;
}

}  // namespace

Family bitmap_commands() {
  static constexpr Binding bindings[] = {
      {"bitcount", bitcount}, {"bitfield", bitfield}, {"bitfield_ro", bitfield}, {"bitop", bitop},
      {"bitpos", bitpos},     {"getbit", getbit},     {"setbit", setbit},
  };
  return bindings;
}

}  // namespace seawall::backend
