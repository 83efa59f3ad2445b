#include "wire/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

namespace seawall {
namespace {

const uint64_t seed = uint64_t{std::random_device{}()} << 32 | std::random_device{}();

}  // namespace

uint64_t hash_key(std::string_view key) {
  return XXH3_64bits_withSeed(key.data(), key.size(), seed);
}

}  // namespace seawall
