#include "filters/bloom.h"

#include <gtest/gtest.h>

#include <random>

namespace seawall::filters {
namespace {

TEST(Bloom, TakesAtMostElevenBitsAnIdAtOnePercent) {
  const BloomFilter filter({.capacity = 1'000'000, .error_rate = 0.01});
  EXPECT_EQ(filter.capacity(), 1'000'000);
  EXPECT_LE(filter.memory_bytes() * 8, 11'000'000);
}

TEST(Bloom, CountsARepeatedIdOnce) {
  BloomFilter filter({});
  EXPECT_EQ(filter.add(""), Added::yes);
  EXPECT_EQ(filter.add(""), Added::already);
  EXPECT_EQ(filter.size(), 1);
}

TEST(Bloom, TheFastestTestAgreesWithThePortableOne) {
  std::mt19937_64 random(1);
  Words words(2 * line_words);
  for (int i = 0; i < 150; ++i) bloom_block::set(words, line_words, random());
  int passed = 0;
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t mark = random();
    const bool expected = bloom_block::test_portably(words, line_words, mark);
    ASSERT_EQ(bloom_block::fastest_test()(words, line_words, mark), expected);
    passed += expected;
  }
  EXPECT_GT(passed, 1000);
  EXPECT_LT(passed, 9000);
}

}  // namespace
}  // namespace seawall::filters
