#pragma once

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "backend/store/memory.h"

namespace seawall::backend {

/// Seeded input for tests that compare a type with a simple model. Fails a test that leaks.
class ModelTest : public testing::Test {
 protected:
  ~ModelTest() override { EXPECT_EQ(memory::used(), used_before_); }

  size_t below(size_t bound) { return random_() % bound; }

  /// One of `kinds` short strings, a few of them padded to as much as `longest`.
  std::string text(size_t kinds, size_t longest = 0) {
    const size_t kind = below(kinds);
    return "t" + std::to_string(kind) +
           std::string(kind % 7 == 6 ? kind * 977 % (longest + 1) : 0, 'x');
  }

 private:
  std::mt19937_64 random_{1};
  size_t used_before_ = memory::used();
};

}  // namespace seawall::backend
