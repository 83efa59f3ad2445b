#include "backend/store/hash_table.h"

#include <algorithm>
#include <utility>

#include <memory>
#include "backend/store/memory.h"
#include "wire/headroom.h"
#include "wire/random.h"

namespace seawall::backend {
namespace {

constexpr size_t max_nodes_a_bucket = 8;
constexpr size_t min_nodes_a_bucket = 2;
constexpr int buckets_a_step = 4;
constexpr int max_bits = 31;
// Above this size a pick skips the extra probes that make it exactly uniform.
constexpr size_t uniform_pick_limit = 4096;

int first(unsigned slots) { return std::countr_zero(slots); }

/// Near a cap on memory, a table makes do with longer chains. It asks again only now and then.
bool has_room_to_resize(size_t bytes, size_t nodes) {
  if (!wire::memory_is_capped || bytes < size_t{1} << 20) return true;
  return nodes % 1024 == 1 && wire::has_headroom(bytes, wire::Claim::buffer);
}

void append(Bucket* bucket, uint8_t tag, void* node) {
  while (bucket->child()) bucket = bucket->child();
  if (const unsigned free = bucket->matches(0)) return bucket->set(first(free), tag, node);
  constexpr int last = Bucket::slots - 1;
  auto* child = static_cast<Bucket*>(memory::allocate_lines(sizeof(Bucket)));
  *child = Bucket();
  child->set(0, bucket->tag(last), bucket->node(last));
  child->set(1, tag, node);
  bucket->set_child(child);
}

void release_children(const Bucket& bucket) {
  for (Bucket* child = bucket.child(); child;)
    memory::release(std::exchange(child, child->child()));
}

size_t chain_size(const Bucket* bucket) {
  size_t nodes = 0;
  for (; bucket; bucket = bucket->child()) nodes += std::popcount(bucket->occupied());
  return nodes;
}

void* nth_node(const Bucket* bucket, size_t index) {
  for (;; bucket = bucket->child()) {
    for (unsigned rest = bucket->occupied(); rest; rest &= rest - 1) {
      if (index-- == 0) return bucket->node(first(rest));
    }
  }
}

}  // namespace

size_t BucketTable::memory_usage() const {
  const auto bytes = [](Array array) { return array.buckets ? sizeof(Bucket) << array.bits : 0; };
  return bytes(current()) + bytes(Array::unpack(next_));
}

void BucketTable::reserve(size_t nodes) {
  if (current().buckets || nodes == 0) return;
  const int bits = std::min<int>(std::bit_width((nodes - 1) / max_nodes_a_bucket), max_bits);
  auto* buckets = static_cast<Bucket*>(memory::allocate_lines(sizeof(Bucket) << bits));
  std::uninitialized_value_construct_n(buckets, size_t{1} << bits);
  current_.store(Array{buckets, bits}.pack(), std::memory_order_relaxed);
}

void BucketTable::add(uint64_t hash, void* node) {
  if (!current().buckets) reserve(1);
  append(home(position_of(hash)), Bucket::tag_of(hash), node);
  ++size_;
  resize_if_due(false);
}

// Only the last bucket of a chain has free slots, so a hole is filled from there.
void BucketTable::remove(uint64_t hash, Place place) {
  Bucket* parent = nullptr;
  Bucket* last = home(position_of(hash));
  while (last->child()) parent = std::exchange(last, last->child());
  if (place.bucket != last) {
    const int slot = first(last->occupied());
    place.bucket->set(place.slot, last->tag(slot), last->node(slot));
    place = {last, slot};
  }
  last->set(place.slot, 0, nullptr);
  if (parent && std::has_single_bit(last->occupied())) {
    const int slot = first(last->occupied());
    parent->set_child(nullptr);
    parent->set(Bucket::slots - 1, last->tag(slot), last->node(slot));
    memory::release(last);
  }
  if (--size_ == 0) return release_buckets();
  resize_if_due(true);
}

void BucketTable::resize_if_due(bool may_shrink) {
  if (next_ == 0) {
    int bits = current().bits;
    if (size_ > max_nodes_a_bucket << bits && bits < max_bits) {
      ++bits;
    } else if (may_shrink && size_ < min_nodes_a_bucket << bits && bits > 0) {
      --bits;
    } else {
      return;
    }
    if (!has_room_to_resize(sizeof(Bucket) << bits, size_)) return;
    // Not cleared here: each step clears what it fills, so a huge array costs no pause.
    next_ =
        Array{static_cast<Bucket*>(memory::allocate_lines(sizeof(Bucket) << bits)), bits}.pack();
  }
  resize_step();
}

bool BucketTable::resize_step() {
  if (next_ == 0) return false;
  const Array source = current();
  const Array target = Array::unpack(next_);
  const uint64_t stride = positions >> std::min(source.bits, target.bits);
  const uint64_t end = std::min(positions, moved_ + stride * buckets_a_step);
  std::fill(target.at(moved_), target.at(end), Bucket());
  for (Bucket* bucket = source.at(moved_); bucket != source.at(end); ++bucket) {
    for (unsigned rest = bucket->occupied(); rest; rest &= rest - 1) {
      __builtin_prefetch(bucket->node(first(rest)));
    }
  }
  for (Bucket* bucket = source.at(moved_); bucket != source.at(end); ++bucket) {
    move_bucket(*bucket, target);
  }
  moved_ = static_cast<uint32_t>(end);
  if (end < positions) return true;
  memory::release(source.buckets);
  current_.store(std::exchange(next_, 0), std::memory_order_relaxed);
  return false;
}

void BucketTable::move_bucket(Bucket& source, Array target) const {
  for (const Bucket* bucket = &source; bucket; bucket = bucket->child()) {
    for (unsigned rest = bucket->occupied(); rest; rest &= rest - 1) {
      void* node = bucket->node(first(rest));
      append(target.at(position_of(hash_of_(node))), bucket->tag(first(rest)), node);
    }
  }
  release_children(source);
}

// Draws a bucket and a rank within it, and draws again if the bucket has no node of that rank.
void* BucketTable::pick() const {
  if (empty()) return nullptr;
  const int coarsest = next_ ? std::min(bits(), Array::unpack(next_).bits) : bits();
  const size_t ranks = size_ > uniform_pick_limit ? 1 : 2 * (size_ >> coarsest) + 8;
  for (;;) {
    const auto position = static_cast<uint32_t>(random_bits());
    const Bucket* bucket = home(position);
    // During a resize a bucket of the coarser array is drawn twice as often as one of the finer.
    if (next_ && array_of(position).bits == coarsest && random_below(2) == 0) continue;
    const size_t nodes = chain_size(bucket);
    const size_t rank = random_below(std::max(ranks, nodes));
    if (rank < nodes) return nth_node(bucket, rank);
  }
}

void BucketTable::release_buckets() {
  if (!current().buckets) return;
  for (uint64_t position = 0; position < positions; position = home_end(position)) {
    release_children(*home(position));
  }
  memory::release(current().buckets);
  memory::release(Array::unpack(next_).buckets);
  current_.store(0, std::memory_order_relaxed);
  next_ = moved_ = size_ = 0;
}

void BucketTable::swap_with(BucketTable& other) {
  other.current_ = current_.exchange(other.current_);
  std::swap(next_, other.next_);
  std::swap(moved_, other.moved_);
  std::swap(size_, other.size_);
}

}  // namespace seawall::backend
