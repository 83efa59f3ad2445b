#pragma once

#include <cstdint>
#include <string_view>

namespace seawall::filters {

/// The hash of an id, in two independent halves: one says where to look, the other what for.
struct Digest {
  uint64_t place;
  uint64_t mark;
};

Digest digest_of(std::string_view id, uint64_t seed);

/// A hash that is as good as independent of `hash`.
uint64_t rehash(uint64_t hash);

}  // namespace seawall::filters
