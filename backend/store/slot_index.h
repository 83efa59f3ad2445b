#pragma once

#include "backend/store/entry.h"
#include "backend/types/ranked_tree.h"
#include "wire/commands/slot.h"

namespace seawall::backend {

/// A table's entries in the order of their cluster slots. Each is one word: the slot above the
/// entry's 48-bit address. So no entry is read to search it, and none carries a byte for it.
class SlotIndex : public memory::Counted {
 public:
  void add(const Entry* entry) {
    const uint64_t word = word_of(wire::slot_of(entry->key()), entry);
    words_.insert(word, [word](uint64_t other) { return other < word; });
  }
  /// `entry` is not read, so it may have been freed already.
  void remove(const Entry* entry, std::string_view key) {
    words_.erase(rank_of(word_of(wire::slot_of(key), entry)));
  }

  size_t count(uint16_t slot) const {
    return rank_of(word_of(slot + 1, nullptr)) - rank_of(word_of(slot, nullptr));
  }
  /// Calls `visit(Entry*)` for as long as it returns true. It must not change the table.
  template <class Visit>
  void walk(uint16_t slot, Visit visit) const {
    words_.walk(rank_of(word_of(slot, nullptr)), false, [&](uint64_t word) {
      return word >> address_bits == slot &&
             visit(reinterpret_cast<Entry*>(word ^ word_of(slot, nullptr)));
    });
  }
  /// A slot may come more than once.
  template <class Visit>
  void for_each_slot(Visit visit) const {
    words_.for_each([&](uint64_t word) { visit(static_cast<uint16_t>(word >> address_bits)); });
  }

 private:
  static constexpr int address_bits = 48;

  static uint64_t word_of(uint64_t slot, const Entry* entry) {
    return slot << address_bits | reinterpret_cast<uintptr_t>(entry);
  }
  size_t rank_of(uint64_t word) const {
    return words_.rank([word](uint64_t other) { return other < word; });
  }

  RankedTree<uint64_t> words_;
};

}  // namespace seawall::backend
