#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace seawall::filters {

struct FilterOptions {
  /// The ids expected. More may come if `expansion` allows.
  size_t capacity = 1024;
  /// The most false positives, as a share of look-ups of absent ids, however far the filter grows.
  /// Rates outside [min_error_rate, max_error_rate] are taken as the nearer bound.
  double error_rate = 0.001;
  /// Each new layer holds this many times the ids of the last. With 0 the filter never grows.
  uint32_t expansion = 2;
  uint64_t seed = 0;
  /// The filter allocates no layer that would take it past this.
  size_t max_bytes = size_t{16} << 30;
};

inline constexpr double min_error_rate = 1e-12;
inline constexpr double max_error_rate = 0.5;
inline constexpr size_t max_layers = 1024;

enum class Added {
  yes,
  already,  ///< The filter took the id for present, and is unchanged.
  full,     ///< The filter may not grow, or memory ran out. It is unchanged.
};

/// All that a layer holds beyond what the filter's options say, for keeping it in a file.
struct LayerImage {
  size_t ids = 0;
  std::string_view bytes;
};

/// A set of ids that may take an absent id for present, but never a present one for absent.
///
/// Any number of threads may call the const methods while one thread changes the filter; callers
/// keep writers apart. An id is seen by every look-up that starts after its `add` returned.
class Filter {
 public:
  virtual ~Filter() = default;

  virtual Added add(std::string_view id) = 0;
  virtual bool contains(std::string_view id) const = 0;
  /// The ids held.
  virtual size_t size() const = 0;
  /// The ids that fit before the filter grows again.
  virtual size_t capacity() const = 0;
  virtual size_t layer_count() const = 0;
  virtual size_t memory_bytes() const = 0;
};

}  // namespace seawall::filters
