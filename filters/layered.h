#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include <vector>
#include "filters/filter.h"
#include "filters/words.h"

namespace seawall::filters {

/// A filter that grows by adding layers, since its ids are not kept and cannot be hashed again.
///
/// A look-up asks every layer, so their error rates add up. The first layer, which is the only one
/// when the capacity was guessed well, gets most of the allowed rate; the others share the rest.
/// Layers never move or go away, so readers walk them without a lock.
template <class Layer>
class Layered : public Filter {
 public:
  Layered& operator=(const Layered&) = delete;
  ~Layered() override { delete newest_.load(); }

  /// What a new filter would allocate, or SIZE_MAX if that is past `options.max_bytes`.
  static size_t first_bytes(const FilterOptions& options) {
    if (options.capacity / 8 > options.max_bytes) return SIZE_MAX;
    const FilterOptions used = within_bounds(options);
    const size_t words =
        Layer::first_shape(used.capacity, used.error_rate * error_share(0)).words();
    return words > options.max_bytes / sizeof(uint64_t) ? SIZE_MAX : words * sizeof(uint64_t);
  }

  const FilterOptions& options() const { return options_; }
  size_t size() const override { return size_.load(std::memory_order_relaxed); }
  size_t capacity() const override {
    return sum([](const Layer& layer) { return layer.capacity(); });
  }
  size_t layer_count() const override {
    return sum([](const Layer& /*layer*/) { return size_t{1}; });
  }
  size_t memory_bytes() const override {
    return sum([](const Layer& layer) { return sizeof(Node) + layer.bytes(); });
  }

  /// From the oldest layer on. No thread may change the filter while they are in use.
  std::vector<LayerImage> images() const {
    std::vector<LayerImage> all;
    find([&](const Layer& layer) {
      all.insert(all.begin(), layer.image());
      return false;
    });
    return all;
  }
  /// For a new filter with the same options, in the same order. False if the image does not fit.
  bool restore(size_t index, const LayerImage& image) {
    Layer* layer = index == 0 ? &newest_.load()->layer : grow();
    if (!layer || image.bytes.size() != layer->bytes() || image.ids > layer->capacity())
      return false;
    layer->restore(image);
    size_ += image.ids;
    return true;
  }

 protected:
  explicit Layered(const FilterOptions& options) : options_(within_bounds(options)) { grow(); }

  /// No thread may change `other` meanwhile.
  Layered(const Layered& other)
      : options_(other.options_), newest_(copy(other.newest_).release()), size_(other.size()) {}

  /// The newest layer that passes `test`, if any.
  template <class Test>
  Layer* find(Test test) const {
    for (Node* node = newest_.load(std::memory_order_acquire); node; node = node->older.get()) {
      if (test(node->layer)) return &node->layer;
    }
    return nullptr;
  }

  template <class Measure>
  size_t sum(Measure measure) const {
    size_t total = 0;
    find([&](const Layer& layer) {
      total += measure(layer);
      return false;
    });
    return total;
  }

  /// Adds a layer and gives it, or null if a limit forbids it.
  Layer* grow() {
    Node* last = newest_.load();
    const size_t count = Layered::layer_count();
    if (last && (options_.expansion == 0 || count == max_layers)) return nullptr;

    const double ids = last ? static_cast<double>(last->layer.capacity()) * options_.expansion
                            : static_cast<double>(options_.capacity);
    const size_t room = options_.max_bytes - std::min(options_.max_bytes, Layered::memory_bytes());
    // No layer takes less than a bit an id. Asking this first keeps its sums from overflowing.
    if (ids / 8 > static_cast<double>(room)) return nullptr;

    const double rate = options_.error_rate * error_share(count);
    const auto shape = last ? last->layer.next_shape(options_.expansion, rate)
                            : Layer::first_shape(options_.capacity, rate);
    if (shape.words() > room / sizeof(uint64_t)) return nullptr;
    Words words(shape.words());
    if (words.empty()) return nullptr;

    auto* node = new Node{Layer(shape, std::move(words)), std::unique_ptr<Node>(last)};
    newest_.store(node, std::memory_order_release);
    return &node->layer;
  }

  void change_size(int by) { size_.store(size() + by, std::memory_order_relaxed); }

 private:
  struct Node {
    Layer layer;
    std::unique_ptr<Node> older;
  };

  static FilterOptions within_bounds(FilterOptions options) {
    options.capacity = std::max<size_t>(options.capacity, 1);
    options.error_rate = std::clamp(options.error_rate, min_error_rate, max_error_rate);
    return options;
  }

  /// The shares of all layers, however many, sum to less than 1.
  static double error_share(size_t index) {
    return index == 0 ? 0.7 : 0.25 / static_cast<double>(index * (index + 1));
  }

  static std::unique_ptr<Node> copy(const Node* node) {
    if (!node) return nullptr;
    return std::make_unique<Node>(Node{node->layer, copy(node->older.get())});
  }

  FilterOptions options_;
  std::atomic<Node*> newest_ = nullptr;
  std::atomic<size_t> size_ = 0;
};

}  // namespace seawall::filters
