#include "backend/persistence/compact_formats.h"

#include "backend/persistence/rdb_io.h"

namespace seawall::backend::rdb {
namespace {

constexpr uint8_t end_mark = 0xff;
// A 16-bit count with this value says that there are too many to tell.
constexpr uint64_t uncounted = 0xffff;
// In ziplists and zipmaps, a length that did not fit one byte.
constexpr uint8_t long_length = 0xfe;
constexpr size_t listpack_overhead = 7;

Status expect(bool sound, std::string_view container) {
  if (!sound) return fail("a {} is damaged", container);
  return {};
}

Status claim_one(const Elements& elements) {
  // Redis keeps these containers small. One that is not counts as more than is ever allowed.
  constexpr size_t most_elements = size_t{1} << 20;
  if (!elements.allowance) return {};
  return (*elements.allowance)(elements.items.size() < most_elements ? sizeof(wire::NumberText)
                                                                     : SIZE_MAX);
}

Status add_string(Reader& in, uint64_t size, Elements& elements) {
  elements.items.push_back(TRY(in.bytes(size)));
  return {};
}

Status add_integer(Reader& in, size_t width, Elements& elements) {
  elements.add_number(TRY(in.signed_little_endian(width)));
  return {};
}

// A listpack repeats each entry's size behind it, seven bits a byte. Redis moves to the next width
// one value early, from the second on.
size_t back_size_width(size_t size) {
  size_t width = 1;
  while (size >= (size_t{1} << 7 * width) - (width > 1)) ++width;
  return width;
}

uint64_t back_size(size_t size) {
  uint64_t code = 0;
  for (size_t i = back_size_width(size); i-- > 0; size >>= 7)
    code = code << 8 | (size & 0x7f) | (i > 0 ? 0x80 : 0);
  return code;
}

Status read_listpack_entry(Reader& in, uint8_t code, Elements& elements) {
  if (code < 0x80) {
    elements.add_number(code);
    return {};
  }
  if (code < 0xc0) return add_string(in, code & 0x3f, elements);
  if (code < 0xe0) {
    const int64_t bits = (code & 0x1f) << 8 | TRY(in.byte());
    elements.add_number(bits < 4096 ? bits : bits - 8192);
    return {};
  }
  if (code < 0xf0) return add_string(in, (code & 0x0f) << 8 | TRY(in.byte()), elements);
  if (code == 0xf0) return add_string(in, TRY(in.little_endian(4)), elements);
  TRY(expect(code <= 0xf4, "listpack"));
  return add_integer(in, code == 0xf4 ? 8 : code - 0xf0 + 1, elements);
}

Status read_ziplist_entry(Reader& in, Elements& elements) {
  const uint8_t code = TRY(in.byte());
  if (code < 0x40) return add_string(in, code, elements);
  if (code < 0x80) return add_string(in, (code & 0x3f) << 8 | TRY(in.byte()), elements);
  if (code < 0xc0) return add_string(in, TRY(in.big_endian(4)), elements);
  switch (code) {
    case 0xfe: return add_integer(in, 1, elements);
    case 0xc0: return add_integer(in, 2, elements);
    case 0xf0: return add_integer(in, 3, elements);
    case 0xd0: return add_integer(in, 4, elements);
    case 0xe0: return add_integer(in, 8, elements);
    default: elements.add_number(code - 0xf1); return expect(code > 0xf0 && code < 0xfe, "ziplist");
  }
}

Result<uint64_t> short_or_long_length(Reader& in, uint8_t first) {
  if (first == long_length) return in.little_endian(4);
  return first;
}

}  // namespace

Status unpack_listpack(std::string_view bytes, Elements& elements) {
  Reader in(bytes);
  TRY(expect(TRY(in.little_endian(4)) == bytes.size(), "listpack"));
  const uint64_t count = TRY(in.little_endian(2));
  uint64_t seen = 0;
  for (;; ++seen) {
    const size_t remaining = in.remaining();
    const uint8_t code = TRY(in.byte());
    if (code == end_mark) break;
    TRY(claim_one(elements));
    TRY(read_listpack_entry(in, code, elements));
    const size_t size = remaining - in.remaining();
    TRY(expect(TRY(in.little_endian(back_size_width(size))) == back_size(size), "listpack"));
  }
  return expect(in.remaining() == 0 && (count == seen || count == uncounted), "listpack");
}

Status unpack_ziplist(std::string_view bytes, Elements& elements) {
  Reader in(bytes);
  TRY(expect(TRY(in.little_endian(4)) == bytes.size(), "ziplist"));
  TRY(in.bytes(4));  // where the last entry starts
  const uint64_t count = TRY(in.little_endian(2));
  uint64_t seen = 0;
  for (size_t previous_size = 0;; ++seen) {
    const size_t remaining = in.remaining();
    const uint8_t first = TRY(in.byte());
    if (first == end_mark) break;
    TRY(claim_one(elements));
    TRY(expect(TRY(short_or_long_length(in, first)) == previous_size, "ziplist"));
    TRY(read_ziplist_entry(in, elements));
    previous_size = remaining - in.remaining();
  }
  return expect(in.remaining() == 0 && (count == seen || count == uncounted), "ziplist");
}

Status unpack_zipmap(std::string_view bytes, Elements& elements) {
  Reader in(bytes);
  const uint8_t count = TRY(in.byte());
  uint64_t seen = 0;
  for (;; ++seen) {
    const uint8_t first = TRY(in.byte());
    if (first == end_mark) break;
    TRY(claim_one(elements));
    TRY(add_string(in, TRY(short_or_long_length(in, first)), elements));
    const uint64_t value_size = TRY(short_or_long_length(in, TRY(in.byte())));
    const uint8_t padding = TRY(in.byte());
    TRY(add_string(in, value_size, elements));
    TRY(in.bytes(padding));
  }
  return expect(in.remaining() == 0 && (count == seen || count >= long_length), "zipmap");
}

Status unpack_intset(std::string_view bytes, Elements& elements) {
  Reader in(bytes);
  const uint64_t width = TRY(in.little_endian(4));
  const uint64_t count = TRY(in.little_endian(4));
  TRY(expect((width == 2 || width == 4 || width == 8) && width * count == in.remaining(),
             "intset"));
  while (in.remaining() > 0) {
    TRY(claim_one(elements));
    TRY(add_integer(in, width, elements));
  }
  return {};
}

void ListpackBuilder::add(std::string_view text) {
  if (const auto number = wire::parse_integer(text)) return add_number(*number);
  const size_t start = entries_.size();
  Writer out(entries_);
  if (text.size() < 1 << 6)
    out.byte(0x80 | text.size());
  else if (text.size() < 1 << 12)
    out.big_endian(0xe000 | text.size(), 2);
  else
    out.little_endian(text.size() << 8 | 0xf0, 5);
  out.bytes(text);
  close_entry(start);
}

void ListpackBuilder::add_number(int64_t value) {
  const size_t start = entries_.size();
  const int bits = std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value)) + 1;
  Writer out(entries_);
  if (value >= 0 && value < 0x80) {
    out.byte(value);
  } else if (bits <= 13) {
    out.big_endian(0xc000 | (value & 0x1fff), 2);
  } else {
    const int width = bits > 32 ? 8 : (bits + 7) / 8;
    out.byte(width == 8 ? 0xf4 : 0xf0 + width - 1);
    out.little_endian(value, width);
  }
  close_entry(start);
}

void ListpackBuilder::close_entry(size_t start) {
  const size_t size = entries_.size() - start;
  Writer(entries_).little_endian(back_size(size), back_size_width(size));
  ++count_;
}

std::string ListpackBuilder::finish() const {
  std::string bytes;
  Writer out(bytes);
  out.little_endian(entries_.size() + listpack_overhead, 4);
  out.little_endian(std::min(count_, uncounted), 2);
  out.bytes(entries_);
  out.byte(end_mark);
  return bytes;
}

}  // namespace seawall::backend::rdb
