#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace seawall {

/// Fast and not secret: for sampling and jitter. Each thread has its own stream.
uint64_t random_bits();

/// Uniform in [0, bound).
inline uint64_t random_below(uint64_t bound) {
  return static_cast<uint64_t>(__extension__(unsigned __int128){random_bits()} * bound >> 64);
}

/// `digits` hexadecimal digits that are fit for a password.
std::string random_hex(size_t digits);

}  // namespace seawall
