#include "filters/bloom_block.h"

#include <cmath>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace seawall::filters::bloom_block {
namespace {

uint64_t bit_of(uint64_t mark, size_t word) { return uint64_t{1} << ((mark >> (6 * word)) & 63); }

#ifdef __x86_64__
// C++ has no atomic vector load. This one may overlap a store, which is harmless: x86 never tears
// an aligned word, and bits are only ever set.
[[gnu::target("avx2"), gnu::no_sanitize_thread]] bool test_with_avx2(const Words& words,
                                                                     size_t start, uint64_t mark) {
  const auto* block = reinterpret_cast<const __m256i*>(words.data() + start);
  const __m256i marks = _mm256_set1_epi64x(static_cast<int64_t>(mark));
  const __m256i six_bits = _mm256_set1_epi64x(63);
  const __m256i one = _mm256_set1_epi64x(1);
  const __m256i low = _mm256_srlv_epi64(marks, _mm256_setr_epi64x(0, 6, 12, 18)) & six_bits;
  const __m256i high = _mm256_srlv_epi64(marks, _mm256_setr_epi64x(24, 30, 36, 42)) & six_bits;
  const __m256i missing =
      (~block[0] & _mm256_sllv_epi64(one, low)) | (~block[1] & _mm256_sllv_epi64(one, high));
  return _mm256_testz_si256(missing, missing);
}
#endif

}  // namespace

void set(Words& words, size_t start, uint64_t mark) {
  for (size_t i = 0; i < line_words; ++i) {
    words.store(start + i, words.load(start + i) | bit_of(mark, i));
  }
}

bool test_portably(const Words& words, size_t start, uint64_t mark) {
  uint64_t missing = 0;
  for (size_t i = 0; i < line_words; ++i) missing |= ~words.load(start + i) & bit_of(mark, i);
  return missing == 0;
}

Test fastest_test() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return test_with_avx2;
#endif
  return test_portably;
}

double error_rate(double marks) {
  // The textbook formula is too hopeful here: the marks in a block follow a Poisson distribution,
  // and the crowded blocks make most of the errors.
  double rate = 0;
  double share_of_blocks = std::exp(-marks);
  double share_of_clear_bits = 1;
  for (int held = 1; held < 2 * marks + 64; ++held) {
    share_of_blocks *= marks / held;
    share_of_clear_bits *= 63.0 / 64;
    rate += share_of_blocks * std::pow(1 - share_of_clear_bits, line_words);
  }
  return rate;
}

}  // namespace seawall::filters::bloom_block
