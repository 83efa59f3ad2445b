#include "backend/persistence/rdb_io.h"

#include <isa-l/crc64.h>
#include <lzf.h>

#include <climits>
#include <utility>

#include "wire/numbers.h"

namespace seawall::backend::rdb {
namespace {

// The first byte of a length. Below these come lengths of 6 bits and of 14 bits.
constexpr uint8_t length_of_14_bits = 0x40;
constexpr uint8_t length_of_32_bits = 0x80;
constexpr uint8_t length_of_64_bits = 0x81;
// In place of a string's length: an integer of 1, 2 or 4 bytes, or LZF.
constexpr uint8_t integer_string = 0xc0;
constexpr uint8_t compressed_string = 0xc3;

// LZF's best is 264 bytes from 3.
constexpr uint64_t max_expansion = 88;
constexpr size_t min_compressed_size = 21;

}  // namespace

Result<std::string_view> Reader::bytes(uint64_t count) {
  if (count > rest_.size()) return fail("the data ends {} bytes early", count - rest_.size());
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

Result<uint64_t> Reader::little_endian(size_t width) {
  uint64_t value = 0;
  std::memcpy(&value, TRY(bytes(width)).data(), width);
  return value;
}

Result<int64_t> Reader::signed_little_endian(size_t width) {
  const size_t unused = 64 - 8 * width;
  return static_cast<int64_t>(TRY(little_endian(width)) << unused) >> unused;
}

Result<uint64_t> Reader::big_endian(size_t width) {
  return __builtin_bswap64(TRY(little_endian(width))) >> (64 - 8 * width);
}

Result<uint64_t> Reader::length() { return length_after(TRY(byte())); }

Result<uint64_t> Reader::length_after(uint8_t first) {
  if (first < length_of_14_bits) return first;
  if (first < length_of_32_bits) return (first - length_of_14_bits) << 8 | TRY(byte());
  if (first > length_of_64_bits) return fail("a length starts with the unknown byte {:#x}", first);
  return big_endian(first == length_of_32_bits ? 4 : 8);
}

Result<std::string_view> Reader::string(std::string& scratch) {
  const uint8_t first = TRY(byte());
  if (first == compressed_string) return decompress(scratch);
  if (first < integer_string || first > compressed_string) {
    const std::string_view plain = TRY(bytes(TRY(length_after(first))));
    TRY(claim(plain.size()));
    return plain;
  }
  TRY(claim(0));
  scratch = wire::NumberText(TRY(signed_little_endian(1 << (first - integer_string)))).view();
  return scratch;
}

Result<std::string_view> Reader::decompress(std::string& scratch) {
  const uint64_t packed_size = TRY(length());
  const uint64_t size = TRY(length());
  const std::string_view packed = TRY(bytes(packed_size));
  if (size == 0 || size > packed_size * max_expansion || std::max(size, packed_size) > INT_MAX)
    return fail("{} compressed bytes cannot hold a string of {}", packed_size, size);
  TRY(claim(size));
  scratch.resize(size);
  if (lzf_decompress(packed.data(), packed.size(), scratch.data(), size) != size)
    return fail("a compressed string is damaged");
  return scratch;
}

void Writer::little_endian(uint64_t value, size_t width) {
  out_.append(reinterpret_cast<const char*>(&value), width);
}

void Writer::big_endian(uint64_t value, size_t width) {
  little_endian(__builtin_bswap64(value << (64 - 8 * width)), width);
}

void Writer::length(uint64_t value) {
  if (value < 1 << 6) return byte(value);
  if (value < 1 << 14) return big_endian(length_of_14_bits << 8 | value, 2);
  byte(value <= UINT32_MAX ? length_of_32_bits : length_of_64_bits);
  big_endian(value, value <= UINT32_MAX ? 4 : 8);
}

void Writer::string(std::string_view text) {
  if (put_as_integer(text) || put_compressed(text)) return;
  length(text.size());
  bytes(text);
}

bool Writer::put_as_integer(std::string_view text) {
  const auto value = wire::parse_integer(text);
  if (!value || !std::in_range<int32_t>(*value)) return false;
  const int log_width = !std::in_range<int8_t>(*value) + !std::in_range<int16_t>(*value);
  byte(integer_string + log_width);
  little_endian(*value, 1 << log_width);
  return true;
}

bool Writer::put_compressed(std::string_view text) {
  if (!compress_ || text.size() < min_compressed_size || text.size() > INT_MAX) return false;
  // Anything longer would not pay for its two lengths.
  const size_t room = text.size() - 4;
  const size_t size = lzf_compress(text.data(), text.size(), scratch_.prepare(room), room);
  if (size == 0) return false;
  byte(compressed_string);
  length(size);
  length(text.size());
  bytes({scratch_.data(), size});
  return true;
}

uint64_t checksum(std::string_view bytes, uint64_t so_far) {
  // The library inverts the sum on the way in and out, and Redis does not.
  return ~crc64_jones_refl(~so_far, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

}  // namespace seawall::backend::rdb
