#include "backend/store/zero_pages.h"

#include <gtest/gtest.h>

#include <string>

namespace seawall::backend {
namespace {

TEST(ZeroPages, ReplaceWhatWasThereAndNothingBeside) {
  for (const size_t size : {size_t{0}, size_t{5000}, fresh_block_bytes + 12'345}) {
    std::string source(size, '\0');
    for (size_t at = 0; at < size; at += 1 + at) source[at] = source[size - 1 - at] = 'x';
    const std::string expected = "---" + source + "---";
    std::string target(expected.size(), '-');
    copy_sparsely(source, &target[3]);
    EXPECT_TRUE(target == expected) << size;
    target.assign(expected.size(), '-');
    move_sparsely(source, &target[3]);
    EXPECT_TRUE(target == expected) << size;
  }
}

}  // namespace
}  // namespace seawall::backend
