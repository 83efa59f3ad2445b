#include "proxy/config/duration.h"

#include <gtest/gtest.h>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

TEST(Duration, ReadsEveryUnitAndTheirSums) {
  EXPECT_EQ(*parse_duration("800ms"), 800ms);
  EXPECT_EQ(*parse_duration("1.5s"), 1500ms);
  EXPECT_EQ(*parse_duration("10m"), 10min);
  EXPECT_EQ(*parse_duration("1h30m"), 90min);
  EXPECT_EQ(*parse_duration("2 D"), 48h);
  EXPECT_EQ(*parse_duration("0s"), 0s);
}

TEST(Duration, RefusesWhatItWouldHaveToGuess) {
  for (const char* text : {"", "10", "s", "-1s", "1x", "1.2.3s", "1s2", "0.1ms", "99999999d"}) {
    EXPECT_FALSE(parse_duration(text).ok()) << text;
  }
}

TEST(Duration, IsWrittenAsItIsRead) {
  for (const char* text : {"0s", "1500ms", "90s", "10m", "25h", "7d"}) {
    EXPECT_EQ(format_duration(*parse_duration(text)), text);
  }
}

}  // namespace
}  // namespace seawall::proxy
