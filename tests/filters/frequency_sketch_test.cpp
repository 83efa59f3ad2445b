#include "filters/frequency_sketch.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace seawall::filters {
namespace {

TEST(FrequencySketch, NeverCountsTooLowAndForgetsByHalves) {
  FrequencySketch sketch(64);
  std::mt19937_64 random(1);
  std::map<uint64_t, uint32_t> counts;
  constexpr uint64_t hot = 0x9e3779b97f4a7c15;
  for (int round = 0; round < 20'000; ++round) {
    const uint64_t hash = round % 4 == 0 ? hot : hot * (2 + random() % 5000);
    ASSERT_GE(sketch.add(hash), ++counts[hash]);
  }
  EXPECT_LT(sketch.add(hot, 0), 5100);
  sketch.halve();
  EXPECT_NEAR(sketch.add(hot, 0), 2500, 50);
  EXPECT_EQ(sketch.add(hot, UINT32_MAX), UINT32_MAX);
}

}  // namespace
}  // namespace seawall::filters
