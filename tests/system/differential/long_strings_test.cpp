// Commands that work on a string a word or a piece at a time, on strings of many of those.

#include <gtest/gtest.h>

#include <random>

#include "tests/support/servers.h"

namespace seawall::test {
namespace {

TEST(LongStrings, GiveWhatRedisGives) {
  const auto node = start_node();
  const auto redis = start_redis();
  Client ours = node.connect();
  Client theirs = redis.connect();
  const auto expect_same = [&](const Command& command) {
    EXPECT_TRUE(ours.run(command).str() == theirs.run(command).str())
        << command[0] << " " << command[1];
  };
  std::mt19937 random(1);
  const auto text = [&](size_t longest, unsigned letters) {
    std::string bytes(random() % longest, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % letters);
    return bytes;
  };
  for (unsigned round = 1; round <= 30; ++round) {
    expect_same({"MSET", "a", text(500, round), "b", text(500, round)});
    expect_same({"LCS", "a", "b", "IDX"});
    expect_same(
        {"MSET", "a", text(60'000, 256), "b", text(60'000, 1 + round % 3), "c", text(60'000, 256)});
    for (const char* operation : {"AND", "OR", "XOR"}) {
      expect_same({"BITOP", operation, "k", "a", "b", "c"});
      expect_same({"GET", "k"});
    }
    expect_same({"BITOP", "NOT", "b", "b"});
    expect_same({"GET", "b"});
  }
  expect_same({"SETRANGE", "a", "9000000", "end"});
  expect_same({"GETRANGE", "a", "7", "-2"});
}

}  // namespace
}  // namespace seawall::test
