#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

/// Strings as arrays of bits. Bit 0 is the highest bit of the first byte; ranges include both ends.
namespace seawall::backend::bits {

uint64_t count(std::string_view bytes, uint64_t first, uint64_t last);
std::optional<uint64_t> find(std::string_view bytes, bool bit, uint64_t first, uint64_t last);

enum class Operation : uint8_t { bit_and, bit_or, bit_xor };

/// Folds `source`, padded with zeros, into `target`, which is at least as long.
void combine(Operation operation, std::span<char> target, std::string_view source);
void invert(std::span<char> bytes);

enum class Overflow : uint8_t { wrap, saturate, fail };

/// An integer of 1 to 64 bits (63 if unsigned) anywhere in a string.
struct Field {
  uint64_t offset = 0;
  unsigned width = 1;
  bool is_signed = false;

  /// The length of a string that holds all of the field.
  size_t end_byte() const { return (offset + width + 7) / 8; }
  /// Bits past the end of `bytes` are zero.
  int64_t read(std::string_view bytes) const;
  void write(std::span<char> bytes, int64_t value) const;
  /// What the field holds after `increment` is added to `value`; nothing if that fails.
  std::optional<int64_t> add(int64_t value, int64_t increment, Overflow overflow) const;
  std::optional<int64_t> assign(int64_t value, Overflow overflow) const;
};

}  // namespace seawall::backend::bits
