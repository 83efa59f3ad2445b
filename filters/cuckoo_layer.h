#pragma once

#include <atomic>
#include <optional>

#include "filters/digest.h"
#include "filters/filter.h"
#include "filters/words.h"

namespace seawall::filters {

/// Counts the times that a fingerprint is about to leave its slot. A reader that found nothing
/// while the count changed may have been overtaken by a move, and looks again.
class Departures {
 public:
  Departures() = default;
  Departures(const Departures& /*other*/) {}

  void announce() { count_.store(read() + 1, std::memory_order_release); }
  uint64_t read() const { return count_.load(std::memory_order_acquire); }

 private:
  std::atomic<uint64_t> count_ = 0;
};

/// A cuckoo filter of fixed size. An id's fingerprint lies in one of two buckets, each within a
/// cache line. Fingerprints are as wide as the error rate needs, and are packed into words so that
/// a few instructions compare a whole word of them.
///
/// Each layer refines the one before: its buckets are a multiple in number and its fingerprints
/// start with the same bits. So ids that look alike in one layer look alike in all older ones.
class CuckooLayer {
 public:
  struct Shape {
    size_t buckets;
    unsigned slots_a_word;
    /// The leading fingerprint bits that choose the other bucket; the same in every layer.
    unsigned steering_bits;

    unsigned bits() const { return 64 / slots_a_word; }
    /// Tables fill to 95% only with four slots a bucket or more.
    unsigned words_a_bucket() const { return (slots_a_word + 3) / slots_a_word; }
    unsigned slots_a_bucket() const { return slots_a_word * words_a_bucket(); }
    size_t slots() const { return buckets * slots_a_bucket(); }
    size_t words() const { return buckets * words_a_bucket(); }
  };

  static Shape first_shape(size_t capacity, double error_rate);
  Shape next_shape(uint32_t expansion, double error_rate) const;

  CuckooLayer(Shape shape, Words words);

  /// False, with nothing changed, if there is no room.
  bool add(Digest digest, Departures& departures);
  bool remove(Digest digest, Departures& departures);
  bool contains(Digest digest) const;
  size_t count(Digest digest) const;

  size_t capacity() const { return capacity_; }
  size_t slots() const { return shape_.slots(); }
  size_t bytes() const { return words_.bytes(); }
  LayerImage image() const { return {size_, words_.view()}; }
  void restore(const LayerImage& image) {
    size_ = image.ids;
    words_.assign(image.bytes);
  }

 private:
  struct Probe {
    uint64_t fingerprint;
    size_t first;
    size_t second;
  };
  struct Slot {
    size_t bucket;
    unsigned index;
  };

  Probe probe_of(Digest digest) const;
  size_t other_bucket(size_t bucket, uint64_t fingerprint) const;
  uint64_t matches(size_t word, uint64_t fingerprint) const;
  std::optional<Slot> find(size_t bucket, uint64_t fingerprint) const;
  std::optional<Slot> find(const Probe& probe, uint64_t fingerprint) const;
  uint64_t read(Slot slot) const;
  void write(Slot slot, uint64_t fingerprint);
  std::optional<Slot> make_room(const Probe& probe, Departures& departures);

  Shape shape_;
  Words words_;
  unsigned bits_;
  unsigned words_a_bucket_;
  uint64_t lowest_bits_ = 0;  ///< The lowest bit of every slot in a word.
  size_t capacity_;
  size_t size_ = 0;
};

}  // namespace seawall::filters
