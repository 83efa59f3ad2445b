#include "filters/cuckoo.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "tests/filters/ids.h"

namespace seawall::filters {
namespace {

TEST(Cuckoo, IsNinetyFivePercentFullBeforeItGrows) {
  for (const double rate : {0.1, 0.01, 0.001, 0.0001, 1e-7, 1e-12}) {
    CuckooFilter filter({.capacity = 100'000, .error_rate = rate, .expansion = 0});
    EXPECT_GE(add_ids(filter, 0, 200'000) * 100, filter.slots() * 95) << rate;
  }
}

TEST(Cuckoo, CountsAndRemovesCopies) {
  CuckooFilter filter({.expansion = 1});
  for (int i = 0; i < 30; ++i) ASSERT_EQ(filter.add("a"), Added::yes);
  EXPECT_EQ(filter.count("a"), 30);
  for (int i = 0; i < 30; ++i) ASSERT_TRUE(filter.remove("a"));
  EXPECT_FALSE(filter.remove("a"));
  EXPECT_FALSE(filter.contains("a"));
  EXPECT_EQ(filter.size(), 0);
}

TEST(Cuckoo, OneRepeatedIdDoesNotBlowItUp) {
  CuckooFilter filter({});
  for (int i = 0; i < 200; ++i) filter.add("a");
  EXPECT_EQ(filter.layer_count(), 1);
  EXPECT_TRUE(filter.contains("a"));
}

TEST(Cuckoo, RemovingNeverDropsALookAlikeInAnotherLayer) {
  // At this rate thousands of the ids look like one in another layer.
  CuckooFilter filter({.capacity = 500, .error_rate = 0.5});
  std::vector<size_t> numbers(add_ids(filter, 0, 100'000));
  ASSERT_EQ(numbers.size(), 100'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(1));
  for (const size_t number : numbers) ASSERT_TRUE(filter.remove(id(number))) << number;
  EXPECT_EQ(count_present(filter, 0, 100'000), 0);
}

TEST(Cuckoo, ReadersMissNothingWhileFingerprintsMove) {
  // A small table kept nearly full, so that the ids being read are moved all the time.
  constexpr size_t kept = 40;
  CuckooFilter filter({.capacity = kept + 4, .expansion = 0});
  ASSERT_EQ(add_ids(filter, 0, kept), kept);
  std::atomic<size_t> missed = 0;
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) missed += kept - count_present(filter, 0, kept);
    });
    for (size_t first = kept; first < 400'000; first += 16) {
      const size_t taken = add_ids(filter, first, 16);
      for (size_t i = 0; i < taken; ++i) ASSERT_TRUE(filter.remove(id(first + i)));
    }
  }
  EXPECT_EQ(missed, 0);
}

}  // namespace
}  // namespace seawall::filters
