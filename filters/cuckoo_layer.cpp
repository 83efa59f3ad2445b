#include "filters/cuckoo_layer.h"

#include <array>
#include <bit>
#include <cmath>

namespace seawall::filters {
namespace {

constexpr uint64_t vacant = 0;
constexpr double fill = 0.95;
constexpr unsigned most_slots_a_word = 6;
constexpr unsigned fewest_bits = 64 / most_slots_a_word;
constexpr size_t most_buckets_searched = 2048;

/// The densest packing that keeps to `error_rate`, given that a look-up meets two buckets.
unsigned slots_a_word_for(double error_rate) {
  CuckooLayer::Shape shape{.slots_a_word = most_slots_a_word};
  while (shape.slots_a_word > 1 &&
         2 * shape.slots_a_bucket() / std::exp2(shape.bits()) > error_rate) {
    --shape.slots_a_word;
  }
  return shape.slots_a_word;
}

}  // namespace

CuckooLayer::Shape CuckooLayer::first_shape(size_t capacity, double error_rate) {
  Shape shape{.slots_a_word = slots_a_word_for(error_rate)};
  shape.steering_bits = shape.bits();
  // Chance jams a small table before it is 95% full, so it gets a few slots to spare.
  const auto ids = static_cast<double>(capacity);
  const double slots = ids / fill + 2 * std::sqrt(ids);
  shape.buckets = static_cast<size_t>(std::ceil(slots / shape.slots_a_bucket()));
  return shape;
}

CuckooLayer::Shape CuckooLayer::next_shape(uint32_t expansion, double error_rate) const {
  return {shape_.buckets * expansion, slots_a_word_for(error_rate), shape_.steering_bits};
}

CuckooLayer::CuckooLayer(Shape shape, Words words)
    : shape_(shape),
      words_(std::move(words)),
      bits_(shape.bits()),
      words_a_bucket_(shape.words_a_bucket()),
      capacity_(static_cast<size_t>(std::ceil(static_cast<double>(shape.slots()) * fill))) {
  for (unsigned i = 0; i < shape.slots_a_word; ++i) lowest_bits_ |= uint64_t{1} << (i * bits_);
}

CuckooLayer::Probe CuckooLayer::probe_of(Digest digest) const {
  // No fingerprint of any width may read as vacant.
  if (digest.mark >> (64 - fewest_bits) == 0) digest.mark = ~digest.mark;
  const uint64_t fingerprint = digest.mark >> (64 - bits_);
  const size_t first = digest.place % shape_.buckets;
  return {fingerprint, first, other_bucket(first, fingerprint)};
}

size_t CuckooLayer::other_bucket(size_t bucket, uint64_t fingerprint) const {
  // The two buckets sum to a hash of the fingerprint, which works for any number of buckets.
  const size_t sum = rehash(fingerprint >> (bits_ - shape_.steering_bits)) % shape_.buckets;
  return sum >= bucket ? sum - bucket : sum + shape_.buckets - bucket;
}

/// The top bit of each slot of the word that holds `fingerprint`.
uint64_t CuckooLayer::matches(size_t word, uint64_t fingerprint) const {
  const uint64_t tops = lowest_bits_ << (bits_ - 1);
  const uint64_t differences = words_.load(word) ^ (fingerprint * lowest_bits_);
  return ~(((differences | tops) - lowest_bits_) | differences) & tops;
}

std::optional<CuckooLayer::Slot> CuckooLayer::find(size_t bucket, uint64_t fingerprint) const {
  for (unsigned i = 0; i < words_a_bucket_; ++i) {
    if (const uint64_t found = matches(bucket * words_a_bucket_ + i, fingerprint)) {
      return Slot{bucket, i * shape_.slots_a_word + std::countr_zero(found) / bits_};
    }
  }
  return std::nullopt;
}

std::optional<CuckooLayer::Slot> CuckooLayer::find(const Probe& probe, uint64_t fingerprint) const {
  const auto slot = find(probe.first, fingerprint);
  return slot ? slot : find(probe.second, fingerprint);
}

uint64_t CuckooLayer::read(Slot slot) const {
  const size_t word = slot.bucket * words_a_bucket_ + slot.index / shape_.slots_a_word;
  return (words_.load(word) >> (slot.index % shape_.slots_a_word * bits_)) &
         (~uint64_t{0} >> (64 - bits_));
}

void CuckooLayer::write(Slot slot, uint64_t fingerprint) {
  const size_t word = slot.bucket * words_a_bucket_ + slot.index / shape_.slots_a_word;
  const uint64_t change = (read(slot) ^ fingerprint) << (slot.index % shape_.slots_a_word * bits_);
  words_.store(word, words_.load(word) ^ change);
}

/// Searches breadth first for a chain of moves that ends in a vacant slot, then makes them last to
/// first. Each fingerprint is thus copied before it is overwritten, and a failure changes nothing.
std::optional<CuckooLayer::Slot> CuckooLayer::make_room(const Probe& probe,
                                                        Departures& departures) {
  struct Step {
    size_t bucket;
    uint32_t parent;  ///< The step whose fingerprint would move here,
    unsigned index;   ///< and its slot there.
  };
  constexpr size_t roots = 2;
  std::array<Step, most_buckets_searched> steps;
  steps[0] = {probe.first};
  steps[1] = {probe.second};

  size_t count = roots;
  std::optional<Slot> hole;
  for (uint32_t parent = 0; !hole; ++parent) {
    if (parent == count) return std::nullopt;
    const size_t from = steps[parent].bucket;
    for (unsigned index = 0; index < shape_.slots_a_bucket() && !hole; ++index) {
      if (count == steps.size()) return std::nullopt;
      const size_t to = other_bucket(from, read({from, index}));
      // Copies of one id only lead from one of its buckets to the other.
      if (to == from || to == steps[steps[parent].parent].bucket || to == probe.second) continue;
      steps[count++] = {to, parent, index};
      hole = find(to, vacant);
    }
  }

  for (size_t step = count - 1; step >= roots; step = steps[step].parent) {
    const Slot source{steps[steps[step].parent].bucket, steps[step].index};
    write(*hole, read(source));
    departures.announce();
    hole = source;
  }
  return hole;
}

bool CuckooLayer::add(Digest digest, Departures& departures) {
  if (size_ == capacity_) return false;
  const Probe probe = probe_of(digest);
  auto slot = find(probe, vacant);
  if (!slot) slot = make_room(probe, departures);
  if (!slot) return false;
  write(*slot, probe.fingerprint);
  ++size_;
  return true;
}

bool CuckooLayer::remove(Digest digest, Departures& departures) {
  const Probe probe = probe_of(digest);
  const auto slot = find(probe, probe.fingerprint);
  if (!slot) return false;
  departures.announce();
  write(*slot, vacant);
  --size_;
  return true;
}

bool CuckooLayer::contains(Digest digest) const {
  const Probe probe = probe_of(digest);
  uint64_t found = 0;
  for (unsigned i = 0; i < words_a_bucket_; ++i) {
    found |= matches(probe.first * words_a_bucket_ + i, probe.fingerprint) |
             matches(probe.second * words_a_bucket_ + i, probe.fingerprint);
  }
  return found != 0;
}

size_t CuckooLayer::count(Digest digest) const {
  const Probe probe = probe_of(digest);
  const auto copies_in = [&](size_t bucket) {
    size_t copies = 0;
    for (unsigned i = 0; i < words_a_bucket_; ++i) {
      copies += std::popcount(matches(bucket * words_a_bucket_ + i, probe.fingerprint));
    }
    return copies;
  };
  return copies_in(probe.first) + (probe.second == probe.first ? 0 : copies_in(probe.second));
}

}  // namespace seawall::filters
