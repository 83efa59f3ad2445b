#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "backend/store/entry.h"
#include "backend/store/hash_table.h"
#include "backend/store/memory.h"

namespace seawall::backend {

class SlotIndex;

/// The keys of one database that fall in one stripe. It owns its entries.
///
/// There is no second table for expiry. Instead the positions are cut into equal *zones* of some
/// fifty keys, and each zone has a time before which none of its keys expires. That costs a fifth
/// of a byte a key, and lets a sweep skip every zone that has nothing due.
class alignas(64) Table {
 public:
  Table();
  ~Table();

  /// For a cluster node, while the table is empty: it and whatever is swapped into it keep a
  /// SlotIndex.
  void index_slots() { indexes_slots_ = true; }
  /// Null if there is none, or no key.
  const SlotIndex* slots() const { return slots_.get(); }

  const HashTable<Entry>& entries() const { return entries_; }
  size_t size() const { return entries_.size(); }
  /// How many entries have a deadline.
  size_t expiring() const { return expiring_; }
  /// No entry expires before this.
  Deadline earliest() const { return earliest_; }

  /// Starts to load the entry that `hash` most likely names. If that takes a further bucket, starts
  /// to load that one instead and returns false.
  bool prefetch_entry(uint64_t hash) const {
    const Bucket* overflow = nullptr;
    const Entry* entry = entries_.guess_near(hash, overflow);
    prefetch_lines(entry ? static_cast<const void*>(entry) : overflow,
                   entry ? 2 : overflow != nullptr);
    return entry || !overflow;
  }
  /// For a write, which may lower its zone's time.
  void prefetch_zone(uint64_t hash) const {
    if (!zones_.empty()) __builtin_prefetch(&zones_[zone_of(hash)]);
  }
  /// Goes a step further: to the entry behind a further bucket, or to a collection's first bytes.
  void prefetch_value(uint64_t hash, bool of_collection) const {
    const Entry* entry = entries_.guess(hash);
    if (!entry) return;
    const bool has_body = of_collection && !entry->is_string();
    prefetch_lines(has_body ? entry->body_hint() : entry, has_body ? 4 : 2);
  }

  void insert(Entry* entry, uint64_t hash);
  /// Takes the entry out, for the caller to destroy.
  void extract(Entry* entry, uint64_t hash);
  /// See Entry::reshape_string.
  Entry* reshape_string(Entry* entry, uint64_t hash, size_t size, Deadline deadline);
  Entry* set_deadline(Entry* entry, uint64_t hash, Deadline deadline);
  void swap(Table& other);
  /// Has sweeps look at the hash with this key from `deadline` on.
  void note_field_deadline(uint64_t hash, Deadline deadline);
  void reserve(size_t keys) { entries_.reserve(keys); }
  bool resize_step() { return entries_.resize_step(); }

  /// Collects the entries of the next zone that is due which have expired or have expired fields,
  /// and counts on the caller to deal with them. Returns false once a round of all zones is over.
  bool sweep_zone(Deadline now, std::vector<Entry*>& expired);
  /// `position`, or if its zone has no deadlines, the start of the next one that may have some.
  /// Only if `expiring()` is not 0.
  uint32_t skip_to_deadlines(uint32_t position) const;

 private:
  /// `start` is a guess and may be null, so it is counted from as a number.
  static void prefetch_lines(const void* start, int lines) {
    const auto address = reinterpret_cast<uintptr_t>(start);
    for (int line = 0; line < lines; ++line)
      __builtin_prefetch(reinterpret_cast<const void*>(address + 64 * line));
  }
  size_t zone_of(uint64_t hash) const { return hash >> 1 >> (63 - zone_bits_); }
  uint64_t zone_width() const { return BucketTable::positions >> zone_bits_; }
  void note_deadline(uint64_t hash, Deadline old, Deadline deadline) {
    // Every look-up reads this line, so it is written only for a real change.
    if ((deadline == never) != (old == never)) expiring_ += deadline == never ? -1 : 1;
    if (deadline < old) lower_zone(hash, deadline);
  }
  void lower_zone(uint64_t hash, Deadline deadline);
  void fit_zones();
  void reindex(const Entry* old, const Entry* fresh);

  HashTable<Entry> entries_;
  size_t expiring_ = 0;
  Deadline earliest_ = never;
  int zone_bits_ = 0;
  bool had_field_deadlines_ = false;
  bool indexes_slots_ = false;
  uint32_t next_zone_ = 0;
  memory::Vector<Deadline> zones_;
  std::unique_ptr<SlotIndex> slots_;
};

inline Entry* Table::reshape_string(Entry* entry, uint64_t hash, size_t size, Deadline deadline) {
  note_deadline(hash, entry->deadline(), deadline);
  Entry* reshaped = entry->reshape_string(size, deadline);
  if (reshaped == entry) return entry;
  entries_.replace(entry, reshaped, hash);
  if (indexes_slots_) [[unlikely]]
    reindex(entry, reshaped);
  return reshaped;
}

}  // namespace seawall::backend
