#include "filters/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace seawall::filters {

Digest digest_of(std::string_view id, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(id.data(), id.size(), seed);
  return {hash.low64, hash.high64};
}

uint64_t rehash(uint64_t hash) { return XXH3_64bits(&hash, sizeof hash); }

}  // namespace seawall::filters
