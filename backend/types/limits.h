#pragma once

#include <cstddef>

namespace seawall::backend {

/// How big a collection may grow and stay packed.
struct PackLimits {
  size_t entries = 128;
  size_t bytes_each = 64;
};

/// When a block of a stream is full; zero is no limit.
struct BlockLimits {
  size_t entries = 100;
  size_t bytes = 4096;
};

/// The settings that choose between the forms of a value, with Redis's defaults.
struct TypeLimits {
  PackLimits hash{.entries = 512};
  PackLimits sorted_set;
  size_t set_integers = 512;
  BlockLimits stream;
  size_t sparse_counter_bytes = 3000;
};

}  // namespace seawall::backend
