#include "filters/bloom.h"

#include <cmath>

namespace seawall::filters {
namespace {

constexpr double lowest_rate_of_one_block = 1e-6;

/// The most marks a block, on average, that keep to `error_rate`.
double marks_a_block(double error_rate) {
  double low = 0;
  double high = 256;
  while (high - low > 0.01) {
    const double middle = (low + high) / 2;
    (bloom_block::error_rate(middle) <= error_rate ? low : high) = middle;
  }
  return low;
}

Digest next(Digest digest) { return {rehash(digest.place), rehash(digest.mark)}; }

}  // namespace

BloomLayer::Shape BloomLayer::first_shape(size_t capacity, double error_rate) {
  const double blocks_an_id = std::ceil(std::log(error_rate) / std::log(lowest_rate_of_one_block));
  const double marks = static_cast<double>(capacity) * blocks_an_id;
  const double blocks = std::ceil(marks / marks_a_block(std::pow(error_rate, 1 / blocks_an_id)));
  return {capacity, static_cast<size_t>(blocks), static_cast<int>(blocks_an_id)};
}

size_t BloomLayer::block_start(Digest digest) const {
  return static_cast<size_t>((__uint128_t{digest.place} * shape_.blocks) >> 64) * line_words;
}

void BloomLayer::add(Digest digest) {
  ++size_;
  for (int left = shape_.blocks_an_id;; digest = next(digest)) {
    bloom_block::set(words_, block_start(digest), digest.mark);
    if (--left == 0) return;
  }
}

bool BloomLayer::contains(Digest digest) const {
  for (int left = shape_.blocks_an_id;; digest = next(digest)) {
    const bool marked = test_(words_, block_start(digest), digest.mark);
    if (--left == 0 || !marked) return marked;
  }
}

Added BloomFilter::add(std::string_view id) {
  const Digest digest = digest_of(id, options().seed);
  if (contains(digest)) return Added::already;
  BloomLayer* target = find([](const BloomLayer& layer) { return layer.has_room(); });
  if (!target) target = grow();
  if (!target) return Added::full;
  target->add(digest);
  change_size(+1);
  return Added::yes;
}

bool BloomFilter::contains(std::string_view id) const {
  return contains(digest_of(id, options().seed));
}

bool BloomFilter::contains(Digest digest) const {
  return find([&](const BloomLayer& layer) { return layer.contains(digest); }) != nullptr;
}

}  // namespace seawall::filters
