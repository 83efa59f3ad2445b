#include <gtest/gtest.h>

#include "wire/log_format.h"

namespace seawall::log {
namespace {

TEST(JsonQuoted, EscapesWhatWouldEndAStringOrALine) {
  EXPECT_EQ(json_quoted("a\"b\\\n\x01é"), R"("a\"b\\\u000a\u0001é")");
  EXPECT_EQ(json_quoted("a\xffz"), R"("az")");
}

}  // namespace
}  // namespace seawall::log
