#include "proxy/config/id_check.h"

#include <gtest/gtest.h>

namespace seawall::proxy {
namespace {

TEST(IdCheck, AnIntegerMayHaveASignAndLeadingZeros) {
  const IdCheck check(IdCheck::Form::integer);
  for (const char* id : {"7", "007", "+7", "-7", "99999999999999999999999"}) {
    EXPECT_TRUE(check.accepts(id)) << id;
  }
  for (const char* id : {"", "-", "7 ", "1e3", "7.0", "0x7", "--7"}) {
    EXPECT_FALSE(check.accepts(id)) << id;
  }
  EXPECT_EQ(check.normalise("+007"), "7");
  EXPECT_EQ(check.normalise("-070"), "-70");
  EXPECT_EQ(check.normalise("-00"), "0");
}

TEST(IdCheck, AUuidMayHaveEitherCaseAndNoHyphens) {
  const IdCheck check(IdCheck::Form::uuid);
  EXPECT_TRUE(check.accepts("123E4567-e89b-12d3-a456-426614174000"));
  EXPECT_TRUE(check.accepts("123e4567e89b12d3a456426614174000"));
  EXPECT_FALSE(check.accepts("123e4567-e89b-12d3-a456-42661417400g"));
  EXPECT_FALSE(check.accepts("123e4567e-89b-12d3-a456-426614174000"));
  EXPECT_EQ(check.normalise("123E4567-e89b-12d3-a456-426614174000"),
            "123e4567e89b12d3a456426614174000");
}

TEST(IdCheck, ARegexMustMatchTheWholeId) {
  const IdCheck check = *IdCheck::from_regex("[a-z]{2}-\\d+");
  EXPECT_TRUE(check.accepts("ab-12"));
  EXPECT_FALSE(check.accepts("xab-12"));
  EXPECT_FALSE(check.accepts("ab-12\n"));
  EXPECT_FALSE(IdCheck::from_regex("(").ok());
}

}  // namespace
}  // namespace seawall::proxy
