#include "wire/random.h"

#include <openssl/rand.h>

#include <cstdlib>
#include <random>

namespace seawall {

uint64_t random_bits() {
  thread_local std::mt19937_64 stream(std::random_device{}());
  return stream();
}

std::string random_hex(size_t digits) {
  std::string text(digits, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(text.data()), static_cast<int>(digits)) != 1) {
    std::abort();
  }
  for (char& digit : text) digit = "0123456789abcdef"[digit & 15];
  return text;
}

}  // namespace seawall
