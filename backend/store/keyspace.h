#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>

#include "backend/store/spin.h"
#include "backend/store/table.h"
#include "wire/relaxed.h"

namespace seawall::backend {

class Snapshot;

/// Every database, cut into stripes by the hash of the key. A stripe's lock covers its table in
/// each database. Whoever holds the engine's gate closed needs no lock.
class Keyspace {
 public:
  static constexpr size_t stripe_count = 256;
  /// Other bits than a table takes for its tags and positions.
  static size_t stripe_of(uint64_t hash) { return (hash >> 8) % stripe_count; }

  /// With `by_slot`, the keys of database 0 can also be found by their cluster slots.
  explicit Keyspace(uint32_t databases, bool by_slot = false)
      : databases_(databases), tables_(std::make_unique<Table[]>(databases * stripe_count)) {
    memory::adjust(fixed_bytes());
    for (size_t stripe = 0; by_slot && stripe < stripe_count; ++stripe)
      tables_[stripe].index_slots();
  }
  ~Keyspace() { memory::adjust(-fixed_bytes()); }

  /// What it takes when empty.
  int64_t fixed_bytes() const { return sizeof *this + databases_ * stripe_count * sizeof(Table); }
  uint32_t databases() const { return databases_; }
  SpinLock& lock(size_t stripe) { return stripes_[stripe].lock; }
  Table& table(uint32_t db, size_t stripe) { return tables_[db * stripe_count + stripe]; }
  Table& table_for(uint32_t db, uint64_t hash) { return table(db, stripe_of(hash)); }

  /// Set while one is being taken: it must see each key before that changes.
  Snapshot* snapshot = nullptr;

  struct Count {
    size_t keys = 0;
    size_t expiring = 0;
  };
  /// Alone.
  Count count(uint32_t db) {
    Count count;
    for (size_t stripe = 0; stripe < stripe_count; ++stripe) {
      if (db >= databases_in_use(stripe)) continue;
      count.keys += table(db, stripe).size();
      count.expiring += table(db, stripe).expiring();
    }
    return count;
  }

  /// Counts the writes to a stripe's keys. It may be read without the lock.
  uint64_t changes(size_t stripe) const { return stripes_[stripe].changes; }
  void note_change(size_t stripe) { ++stripes_[stripe].changes; }

  /// No database from this one on has keys in the stripe, so sweeps need not look there.
  uint32_t databases_in_use(size_t stripe) const { return stripes_[stripe].databases_in_use; }
  void note_use(uint32_t db, size_t stripe) {
    if (db >= stripes_[stripe].databases_in_use) stripes_[stripe].databases_in_use = db + 1;
  }

 private:
  struct alignas(64) Stripe {
    SpinLock lock;
    Relaxed<uint32_t> databases_in_use;
    Relaxed<uint64_t> changes;
  };

  std::array<Stripe, stripe_count> stripes_;
  uint32_t databases_;
  std::unique_ptr<Table[]> tables_;
};

/// Stripes to lock together. They are visited in ascending order, which rules out deadlock.
class StripeSet {
 public:
  void add(size_t stripe) { words_[stripe / 64] |= uint64_t{1} << stripe % 64; }
  void add(const StripeSet& others) {
    for (size_t word = 0; word < words_.size(); ++word) words_[word] |= others.words_[word];
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t word = 0; word < words_.size(); ++word) {
      for (uint64_t rest = words_[word]; rest; rest &= rest - 1) {
        visit(word * 64 + std::countr_zero(rest));
      }
    }
  }

 private:
  std::array<uint64_t, Keyspace::stripe_count / 64> words_{};
};

}  // namespace seawall::backend
