#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "backend/store/bucket.h"
#include "wire/hash.h"

namespace seawall::backend {

/// The part of HashTable that does not depend on the node's type.
///
/// The top 32 bits of a hash are a node's *position*, and a bucket holds one range of positions.
/// So a resize moves through the positions in order, a few buckets with each write, and a node
/// always has exactly one home: in the new array below `moved_`, in the old one from there on.
/// A position also serves as a scan cursor that stays valid through any resize.
class BucketTable {
 public:
  static constexpr uint64_t positions = uint64_t{1} << 32;
  static uint32_t position_of(uint64_t hash) { return hash >> 32; }

  BucketTable(const BucketTable&) = delete;
  BucketTable& operator=(const BucketTable&) = delete;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// The bytes of the bucket arrays.
  size_t memory_usage() const;
  /// The base-2 logarithm of the number of buckets.
  int bits() const { return Array::unpack(current_.load(std::memory_order_relaxed)).bits; }

  /// Starts to load the bucket for `hash`. Unlike all else, this is safe beside a writer.
  void prefetch_bucket(uint64_t hash) const { __builtin_prefetch(current().at(position_of(hash))); }

  /// Does some of a pending resize, and says whether more is left.
  bool resize_step();
  /// Makes room for this many nodes at once, in a table that has no buckets yet.
  void reserve(size_t nodes);

 protected:
  using HashOf = uint64_t (*)(const void* node);

  struct Place {
    Bucket* bucket = nullptr;
    int slot = 0;
  };

  explicit BucketTable(HashOf hash_of) : hash_of_(hash_of) {}
  ~BucketTable() { release_buckets(); }

  /// Null in an empty table.
  Bucket* home(uint32_t position) const { return array_of(position).at(position); }
  /// The first position after those that share a bucket with this one.
  uint64_t home_end(uint32_t position) const {
    return (uint64_t{position} | ((positions - 1) >> array_of(position).bits)) + 1;
  }

  void add(uint64_t hash, void* node);
  void remove(uint64_t hash, Place place);
  void* pick() const;
  void release_buckets();
  void swap_with(BucketTable& other);

 private:
  struct Array {
    Bucket* buckets = nullptr;
    int bits = 0;

    // The alignment of buckets leaves room for `bits`, so both are read in one atomic load.
    uintptr_t pack() const { return reinterpret_cast<uintptr_t>(buckets) | bits; }
    static Array unpack(uintptr_t word) {
      return {reinterpret_cast<Bucket*>(word & ~uintptr_t{63}), static_cast<int>(word & 63)};
    }
    Bucket* at(uint64_t position) const { return buckets + (position >> (32 - bits)); }
  };

  Array current() const { return Array::unpack(current_.load(std::memory_order_relaxed)); }
  Array array_of(uint32_t position) const {
    return position < moved_ ? Array::unpack(next_) : current();
  }
  void resize_if_due(bool may_shrink);
  void move_bucket(Bucket& source, Array target) const;

  std::atomic<uintptr_t> current_ = 0;
  uintptr_t next_ = 0;
  uint32_t moved_ = 0;
  size_t size_ = 0;
  HashOf hash_of_;
};

/// Most keys fit in two overlapping words, which spares the call to memcmp.
inline bool same_key(std::string_view one, std::string_view other) {
  const size_t size = one.size();
  if (size != other.size() || size < 8 || size > 16) return one == other;
  return std::memcmp(one.data(), other.data(), 8) == 0 &&
         std::memcmp(one.data() + size - 8, other.data() + size - 8, 8) == 0;
}

/// A set of pointers to nodes that have a `std::string_view key() const`, hashed by `hash_key`.
/// It does not own the nodes: its owner frees them, with `clear(dispose)`.
template <class Node>
class HashTable : public BucketTable {
 public:
  HashTable() : BucketTable([](const void* node) { return hash_key(cast(node)->key()); }) {}
  void swap(HashTable& other) { swap_with(other); }

  Node* find(std::string_view key) const { return find(key, hash_key(key)); }
  Node* find(std::string_view key, uint64_t hash) const {
    const Place place =
        locate(hash, [key](const Node* node) { return same_key(node->key(), key); });
    return place.bucket ? cast(place.bucket->node(place.slot)) : nullptr;
  }

  /// The node's key must be absent.
  void insert(Node* node, uint64_t hash) { add(hash, node); }
  /// `node` must be present. It is not read, so it may have been freed already.
  void erase(const Node* node, uint64_t hash) { remove(hash, place_of(node, hash)); }
  /// Puts `fresh` in the place of `old`, which had the same key and may have been freed already.
  void replace(const Node* old, Node* fresh, uint64_t hash) {
    const Place place = place_of(old, hash);
    place.bucket->set(place.slot, Bucket::tag_of(hash), fresh);
  }

  /// The node that `hash` most likely names, judged by its bucket alone: for prefetching.
  const Node* guess(uint64_t hash) const {
    const Place place = locate(hash, [](const Node*) { return true; });
    return place.bucket ? cast(place.bucket->node(place.slot)) : nullptr;
  }

  /// The same, but it looks into one bucket only; `overflow` is the next, if there is one.
  const Node* guess_near(uint64_t hash, const Bucket*& overflow) const {
    const Bucket* bucket = home(position_of(hash));
    if (!bucket) return nullptr;
    overflow = bucket->child();
    const unsigned matches = bucket->matches(Bucket::tag_of(hash));
    return matches ? cast(bucket->node(std::countr_zero(matches))) : nullptr;
  }

  /// Null in an empty table.
  Node* random() const { return cast(pick()); }

  /// Calls `visit(Node*)` for the bucket at `cursor` and returns the next cursor, or 0 at the end.
  /// Going from 0 to 0 meets every node that was there throughout. `visit` must not change the
  /// table, but the caller may between calls.
  template <class Visit>
  uint32_t scan(uint32_t cursor, Visit&& visit) const {
    for (const Bucket* bucket = home(cursor); bucket; bucket = bucket->child()) {
      const unsigned occupied = bucket->occupied();
      for (unsigned rest = occupied; rest; rest &= rest - 1) {
        __builtin_prefetch(bucket->node(std::countr_zero(rest)));
      }
      for (unsigned rest = occupied; rest; rest &= rest - 1) {
        visit(cast(bucket->node(std::countr_zero(rest))));
      }
    }
    return static_cast<uint32_t>(home_end(cursor));
  }

  template <class Visit>
  void for_each(Visit&& visit) const {
    uint32_t cursor = 0;
    do {
      cursor = scan(cursor, visit);
    } while (cursor != 0);
  }

  template <class Dispose>
  void clear(Dispose&& dispose) {
    for_each(dispose);
    release_buckets();
  }

 private:
  static Node* cast(const void* node) { return static_cast<Node*>(const_cast<void*>(node)); }

  template <class Accept>
  Place locate(uint64_t hash, Accept accept) const {
    const uint8_t tag = Bucket::tag_of(hash);
    for (Bucket* bucket = home(position_of(hash)); bucket; bucket = bucket->child()) {
      for (unsigned rest = bucket->matches(tag); rest; rest &= rest - 1) {
        const int slot = std::countr_zero(rest);
        if (accept(cast(bucket->node(slot)))) return {bucket, slot};
      }
    }
    return {};
  }

  Place place_of(const Node* node, uint64_t hash) const {
    return locate(hash, [node](const Node* other) { return other == node; });
  }
};

}  // namespace seawall::backend
