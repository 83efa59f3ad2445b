#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "wire/commands/slot.h"

namespace seawall::backend::cluster {

using Slot = uint16_t;
using wire::slot_count;

/// Both ends are included.
struct SlotRange {
  Slot first = 0;
  Slot last = 0;
};

/// A bit for each slot. In memory it is the bitmap that the bus carries.
class SlotSet {
 public:
  bool has(Slot slot) const { return words_[slot / 64] >> slot % 64 & 1; }
  void add(Slot slot) { words_[slot / 64] |= uint64_t{1} << slot % 64; }
  void remove(Slot slot) { words_[slot / 64] &= ~(uint64_t{1} << slot % 64); }

  bool operator==(const SlotSet&) const = default;
  bool empty() const { return *this == SlotSet(); }
  size_t size() const {
    size_t slots = 0;
    for (const uint64_t word : words_) slots += std::popcount(word);
    return slots;
  }
  SlotSet without(const SlotSet& others) const {
    SlotSet rest;
    std::transform(words_.begin(), words_.end(), others.words_.begin(), rest.words_.begin(),
                   [](uint64_t mine, uint64_t theirs) { return mine & ~theirs; });
    return rest;
  }

  /// In ascending order. `visit` may remove the slot that it is given.
  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t word = 0; word < words_.size(); ++word) {
      for (uint64_t rest = words_[word]; rest; rest &= rest - 1) {
        visit(static_cast<Slot>(word * 64 + std::countr_zero(rest)));
      }
    }
  }

  std::vector<SlotRange> ranges() const {
    std::vector<SlotRange> found;
    uint64_t carry = 0;
    for (size_t word = 0; word < words_.size(); carry = words_[word++] >> 63) {
      // A bit for each slot that differs from the one before it.
      for (uint64_t edges = words_[word] ^ (words_[word] << 1 | carry); edges; edges &= edges - 1) {
        const auto slot = static_cast<Slot>(word * 64 + std::countr_zero(edges));
        if (has(slot)) {
          found.push_back({slot, slot_count - 1});
        } else {
          found.back().last = slot - 1;
        }
      }
    }
    return found;
  }

 private:
  std::array<uint64_t, slot_count / 64> words_{};
};

static_assert(sizeof(SlotSet) == slot_count / 8 && std::endian::native == std::endian::little);

}  // namespace seawall::backend::cluster
