#pragma once

#include "filters/bloom_block.h"
#include "filters/digest.h"
#include "filters/filter.h"
#include "filters/layered.h"

namespace seawall::filters {

/// A split-block bloom filter of fixed size. An id marks one block; at error rates below one in a
/// million, where a single block would have to be nearly empty, it marks several.
class BloomLayer {
 public:
  struct Shape {
    size_t capacity;
    size_t blocks;
    int blocks_an_id;
    size_t words() const { return blocks * line_words; }
  };

  static Shape first_shape(size_t capacity, double error_rate);
  Shape next_shape(uint32_t expansion, double error_rate) const {
    return first_shape(capacity() * expansion, error_rate);
  }

  BloomLayer(Shape shape, Words words) : shape_(shape), words_(std::move(words)) {}

  void add(Digest digest);
  bool contains(Digest digest) const;
  bool has_room() const { return size_ < capacity(); }
  size_t capacity() const { return shape_.capacity; }
  size_t bytes() const { return words_.bytes(); }
  LayerImage image() const { return {size_, words_.view()}; }
  void restore(const LayerImage& image) {
    size_ = image.ids;
    words_.assign(image.bytes);
  }

 private:
  size_t block_start(Digest digest) const;

  Shape shape_;
  Words words_;
  bloom_block::Test test_ = bloom_block::fastest_test();
  size_t size_ = 0;
};

/// A growing bloom filter: the smallest and fastest Filter, but it cannot forget an id.
class BloomFilter final : public Layered<BloomLayer> {
 public:
  explicit BloomFilter(const FilterOptions& options) : Layered(options) {}

  Added add(std::string_view id) override;
  bool contains(std::string_view id) const override;

 private:
  bool contains(Digest digest) const;
};

}  // namespace seawall::filters
