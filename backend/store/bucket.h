#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace seawall::backend {

/// One cache line of a hash table: nine 48-bit pointers, each with a byte of its node's hash.
/// A bucket that overflows gives up its last slot to point to a child.
class alignas(64) Bucket {
 public:
  static constexpr int slots = 9;

  /// Never 0, which marks a free slot.
  static uint8_t tag_of(uint64_t hash) {
    const auto tag = static_cast<uint8_t>(hash);
    return tag + (tag == 0);
  }

  /// A bit for each slot that has this tag.
  unsigned matches(uint8_t tag) const {
#ifdef __SSE2__
    const __m128i line = _mm_load_si128(reinterpret_cast<const __m128i*>(this));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(line, _mm_set1_epi8(static_cast<char>(tag)))) & all;
#else
    unsigned found = 0;
    for (int slot = 0; slot < slots; ++slot) found |= unsigned{tags_[slot] == tag} << slot;
    return found;
#endif
  }
  unsigned occupied() const { return matches(0) ^ all; }

  uint8_t tag(int slot) const { return tags_[slot]; }
  void* node(int slot) const {
    // One wide load that ends with the pointer, so that it never leaves the line.
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(this) + 8 + slot * pointer_bytes, 8);
    return reinterpret_cast<void*>(word >> 16);
  }
  void set(int slot, uint8_t tag, const void* node) {
    tags_[slot] = tag;
    std::memcpy(&pointers_[slot * pointer_bytes], static_cast<const void*>(&node), pointer_bytes);
  }

  Bucket* child() const { return chained_ ? static_cast<Bucket*>(node(slots - 1)) : nullptr; }
  void set_child(Bucket* child) {
    chained_ = child != nullptr;
    set(slots - 1, 0, child);
  }

 private:
  static constexpr unsigned all = (1U << slots) - 1;
  static constexpr int pointer_bytes = 6;

  std::array<uint8_t, slots> tags_{};
  bool chained_ = false;
  std::array<char, slots * pointer_bytes> pointers_{};
};

static_assert(sizeof(Bucket) == 64 && std::endian::native == std::endian::little);

}  // namespace seawall::backend
