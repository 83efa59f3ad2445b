#include "backend/types/bits.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "backend/types/packing.h"

// Baseline x86-64 has no instruction that counts bits, so the loader picks a version that does.
// That happens before ThreadSanitizer is ready for it.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU(feature) __attribute__((target_clones(feature, "default")))
#else
#define FOR_EACH_CPU(feature)
#endif

namespace seawall::backend::bits {
namespace {

using packing::load;
__extension__ using Wide = __int128;
using Lanes = uint64_t __attribute__((vector_size(16)));

FOR_EACH_CPU("popcnt") uint64_t count_bytes(const char* at, size_t size) {
  uint64_t total = 0;
  for (; size >= 32; size -= 32, at += 32)
    total += __builtin_popcountll(load<uint64_t>(at)) +
             __builtin_popcountll(load<uint64_t>(at + 8)) +
             __builtin_popcountll(load<uint64_t>(at + 16)) +
             __builtin_popcountll(load<uint64_t>(at + 24));
  for (; size > 0; --size) total += __builtin_popcount(static_cast<uint8_t>(*at++));
  return total;
}

uint8_t from_bit(uint64_t first) { return 0xff >> first % 8; }
uint8_t up_to_bit(uint64_t last) { return 0xff << (7 - last % 8); }

template <class Fold>
void fold(char* target, std::string_view source, Fold operation) {
  size_t i = 0;
  for (; i + sizeof(Lanes) <= source.size(); i += sizeof(Lanes))
    packing::store(target + i, operation(load<Lanes>(target + i), load<Lanes>(source.data() + i)));
  for (; i < source.size(); ++i) target[i] = operation(target[i], source[i]);
}

int64_t narrow(const Field& field, uint64_t value) {
  const unsigned unused = 64 - field.width;
  value <<= unused;
  return field.is_signed ? static_cast<int64_t>(value) >> unused : value >> unused;
}

std::optional<int64_t> fit(const Field& field, Wide value, Overflow overflow) {
  const Wide max = (Wide{1} << (field.width - field.is_signed)) - 1;
  const Wide min = field.is_signed ? -max - 1 : 0;
  if (overflow == Overflow::wrap) return narrow(field, value);
  if (overflow == Overflow::fail && (value < min || value > max)) return std::nullopt;
  return std::clamp(value, min, max);
}

}  // namespace

uint64_t count(std::string_view bytes, uint64_t first, uint64_t last) {
  return count_bytes(bytes.data() + first / 8, last / 8 - first / 8 + 1) -
         std::popcount<uint8_t>(bytes[first / 8] & ~from_bit(first)) -
         std::popcount<uint8_t>(bytes[last / 8] & ~up_to_bit(last));
}

std::optional<uint64_t> find(std::string_view bytes, bool bit, uint64_t first, uint64_t last) {
  const uint64_t unwanted = bit ? 0 : UINT64_MAX;
  uint8_t mask = from_bit(first);
  for (size_t i = first / 8; i <= last / 8; ++i, mask = 0xff) {
    while (mask == 0xff && i + 8 <= last / 8 && load<uint64_t>(&bytes[i]) == unwanted) i += 8;
    if (i == last / 8) mask &= up_to_bit(last);
    if (const uint8_t hits = (bytes[i] ^ unwanted) & mask) return i * 8 + std::countl_zero(hits);
  }
  return std::nullopt;
}

void combine(Operation operation, std::span<char> target, std::string_view source) {
  switch (operation) {
    case Operation::bit_or: return fold(target.data(), source, std::bit_or());
    case Operation::bit_xor: return fold(target.data(), source, std::bit_xor());
    case Operation::bit_and:
      std::fill(target.begin() + source.size(), target.end(), 0);
      return fold(target.data(), source, std::bit_and());
  }
}

void invert(std::span<char> bytes) {
  fold(bytes.data(), {bytes.data(), bytes.size()}, [](auto value, auto) { return ~value; });
}

int64_t Field::read(std::string_view bytes) const {
  Wide window = 0;
  for (size_t i = offset / 8; i < end_byte(); ++i)
    window = window << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
  return narrow(*this, window >> (end_byte() * 8 - offset - width));
}

void Field::write(std::span<char> bytes, int64_t value) const {
  const unsigned trailing = end_byte() * 8 - offset - width;
  Wide mask = ((Wide{1} << width) - 1) << trailing;
  Wide window = Wide{static_cast<uint64_t>(value)} << trailing & mask;
  for (size_t i = end_byte(); mask != 0; mask >>= 8, window >>= 8) {
    --i;
    bytes[i] = static_cast<char>((bytes[i] & ~mask) | window);
  }
}

std::optional<int64_t> Field::add(int64_t value, int64_t increment, Overflow overflow) const {
  return fit(*this, Wide{value} + increment, overflow);
}

std::optional<int64_t> Field::assign(int64_t value, Overflow overflow) const {
  // To an unsigned field, a negative number is a very large one.
  return fit(*this, is_signed ? Wide{value} : Wide{static_cast<uint64_t>(value)}, overflow);
}

}  // namespace seawall::backend::bits
