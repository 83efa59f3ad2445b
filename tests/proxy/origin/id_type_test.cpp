#include "proxy/origin/id_type.h"

#include <gtest/gtest.h>

namespace seawall::proxy {
namespace {

TEST(IdType, AnotherSpellingNeedsTheDatabase) {
  for (const char* id : {"007", "+7", " 7", "7.0", "7e0", "-0"}) {
    EXPECT_FALSE(matches_only_itself(IdType::integer, id)) << id;
    EXPECT_TRUE(matches_only_itself(IdType::bytes, id)) << id;
  }
  EXPECT_FALSE(matches_only_itself(IdType::uuid, "{a0eebc99-9c0b4ef8-bb6d6bb9-bd380a11}"));
  EXPECT_FALSE(matches_only_itself(IdType::inexact, "ann"));
}

TEST(IdType, AListedOrImpossibleSpellingDoesNot) {
  for (const char* id : {"7", "-7", "0", "x7"}) {
    EXPECT_TRUE(matches_only_itself(IdType::integer, id)) << id;
  }
  EXPECT_TRUE(matches_only_itself(IdType::uuid, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"));
  EXPECT_TRUE(matches_only_itself(IdType::uuid, "no-uuid"));
}

}  // namespace
}  // namespace seawall::proxy
