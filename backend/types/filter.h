#pragma once

#include <memory>
#include <string_view>
#include <variant>

#include "filters/bloom.h"
#include "filters/cuckoo.h"

namespace seawall::backend {

/// The value of a BF.* or CF.* key: a filter whose memory counts toward maxmemory.
class Filter {
 public:
  enum class Kind : uint8_t { bloom, cuckoo };
  /// As much as the longest string.
  static constexpr size_t max_bytes = size_t{512} << 20;

  struct Settings {
    Kind kind = Kind::bloom;
    filters::FilterOptions options;
    /// What CF.RESERVE was given, for CF.INFO.
    int64_t bucket_size = 0;
    int64_t max_iterations = 0;

    /// Those of RedisBloom.
    static Settings defaults(Kind kind);
    void set_bucket_size(int64_t slots);
    /// What the filter takes before it grows; SIZE_MAX if that is past `max_bytes`.
    size_t first_bytes() const;
  };

  explicit Filter(const Settings& settings);
  Filter(Filter&&) = default;
  ~Filter();
  Filter clone() const { return Filter(std::make_unique<State>(*state_)); }

  filters::Added add(std::string_view item);
  bool contains(std::string_view item) const { return layers().contains(item); }
  /// For a cuckoo filter only.
  bool remove(std::string_view item);
  const filters::CuckooFilter& cuckoo() const { return std::get<1>(state_->layers); }
  size_t removed() const { return state_->removed; }

  /// For files: see filters::Layered.
  std::vector<filters::LayerImage> layer_images() const;
  bool restore_layer(size_t index, const filters::LayerImage& image);
  void restore_removed(size_t count) { state_->removed = count; }

  const Settings& settings() const { return state_->settings; }
  const filters::Filter& layers() const { return state_->any(); }
  /// These two are 0 once it is moved from.
  size_t size() const { return state_ ? layers().size() : 0; }
  size_t memory_usage() const { return state_ ? state_->counted_bytes : 0; }
  std::string_view encoding() const { return "raw"; }
  std::string_view type_name() const {
    return settings().kind == Kind::bloom ? "MBbloom--" : "MBbloomCF";
  }

 private:
  struct State {
    template <class Layers>
    State(const Settings& given, std::in_place_type_t<Layers> type)
        : settings(given), layers(type, given.options) {}
    filters::Filter& any();

    Settings settings;
    std::variant<filters::BloomFilter, filters::CuckooFilter> layers;
    size_t removed = 0;
    size_t counted_bytes = 0;
  };

  explicit Filter(std::unique_ptr<State> state);
  void recount();

  std::unique_ptr<State> state_;
};

}  // namespace seawall::backend
