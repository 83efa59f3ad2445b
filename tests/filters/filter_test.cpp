#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "filters/bloom.h"
#include "filters/cuckoo.h"
#include "tests/filters/ids.h"

namespace seawall::filters {
namespace {

/// Fails if clearly more than `rate` of absent ids pass; chance is allowed three deviations.
void expect_error_rate(const Filter& filter, double rate) {
  const auto tries = static_cast<size_t>(std::min(300 / rate, 1e6));
  const double allowed = rate * static_cast<double>(tries);
  EXPECT_LE(count_present(filter, 1'000'000'000, tries), allowed + 3 * std::sqrt(allowed))
      << "at rate " << rate << " with " << filter.layer_count() << " layers";
}

template <class Kind>
class FilterTest : public testing::Test {};
using Kinds = testing::Types<BloomFilter, CuckooFilter>;
TYPED_TEST_SUITE(FilterTest, Kinds);

TYPED_TEST(FilterTest, KeepsItsErrorRateWhenFull) {
  for (const double rate : {0.3, 0.01, 0.001, 0.0001, 1e-9}) {
    TypeParam filter({.capacity = 50'000, .error_rate = rate});
    add_ids(filter, 0, 50'000);
    EXPECT_EQ(filter.layer_count(), 1);
    EXPECT_EQ(count_present(filter, 0, 50'000), 50'000);
    expect_error_rate(filter, rate);
  }
}

TYPED_TEST(FilterTest, KeepsItsErrorRateAfterGrowing) {
  for (const double rate : {0.01, 0.001, 0.0001}) {
    TypeParam filter({.capacity = 1000, .error_rate = rate});
    add_ids(filter, 0, 63'000);
    EXPECT_GE(filter.layer_count(), 5);
    EXPECT_EQ(count_present(filter, 0, 63'000), 63'000);
    expect_error_rate(filter, rate);
  }
}

TYPED_TEST(FilterTest, KeepsItsErrorRateOverManyEqualLayers) {
  TypeParam filter({.capacity = 1000, .error_rate = 0.01, .expansion = 1});
  add_ids(filter, 0, 40'000);
  EXPECT_GE(filter.layer_count(), 30);
  expect_error_rate(filter, 0.01);
}

TYPED_TEST(FilterTest, HoldsItsCapacityAtEverySmallSize) {
  for (size_t capacity = 0; capacity < 300; ++capacity) {
    TypeParam filter({.capacity = capacity, .expansion = 0, .seed = capacity});
    EXPECT_EQ(add_ids(filter, 0, capacity), capacity);
  }
}

TYPED_TEST(FilterTest, RefusesIdsWhenItMayNotGrow) {
  for (const FilterOptions options :
       {FilterOptions{.capacity = 100, .expansion = 0}, {.capacity = 100, .max_bytes = 2000}}) {
    TypeParam filter(options);
    const size_t taken = add_ids(filter, 0, 10'000);
    EXPECT_GE(taken, 100);
    EXPECT_LT(taken, 2000);
    EXPECT_EQ(count_present(filter, 0, taken), taken);
  }
}

TYPED_TEST(FilterTest, AnAbsurdCapacityAllocatesNothing) {
  TypeParam filter({.capacity = SIZE_MAX});
  EXPECT_EQ(filter.memory_bytes(), 0);
  EXPECT_EQ(filter.add("a"), Added::full);
  EXPECT_FALSE(filter.contains("a"));
}

TYPED_TEST(FilterTest, ACopyIsEqualAndIndependent) {
  TypeParam original({.capacity = 100});
  add_ids(original, 0, 1000);
  TypeParam copy(original);
  EXPECT_EQ(copy.size(), original.size());
  EXPECT_EQ(copy.memory_bytes(), original.memory_bytes());
  EXPECT_EQ(count_present(copy, 0, 1000), 1000);
  EXPECT_EQ(copy.add("new"), Added::yes);
  EXPECT_FALSE(original.contains("new"));
}

TYPED_TEST(FilterTest, ReadersMissNothingWhileItGrows) {
  TypeParam filter({.capacity = 64});
  std::atomic<size_t> added = 0;
  std::atomic<size_t> missed = 0;
  {
    std::vector<std::jthread> readers;
    for (size_t stride : {1, 7, 7919}) {
      readers.emplace_back([&, stride](const std::stop_token& stop) {
        for (size_t i = 0; !stop.stop_requested(); i += stride) {
          const size_t known = added;
          if (known > 0 && !filter.contains(id(i % known))) ++missed;
        }
      });
    }
    while (added < 100'000) added += add_ids(filter, added, 1);
  }
  EXPECT_EQ(missed, 0);
}

}  // namespace
}  // namespace seawall::filters
