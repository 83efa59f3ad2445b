#pragma once

#include <cstdint>
#include <string_view>

namespace seawall {

/// A hash seeded at random for each process, so that clients cannot choose colliding keys.
uint64_t hash_key(std::string_view key);

/// Lets a map with string keys be searched with a view.
struct KeyHash {
  using is_transparent = void;
  using is_avalanching = void;
  size_t operator()(std::string_view key) const { return hash_key(key); }
};

}  // namespace seawall
