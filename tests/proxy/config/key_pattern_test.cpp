#include "proxy/config/key_pattern.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "wire/glob.h"

namespace seawall::proxy {
namespace {

TEST(KeyPattern, TheOneStarIsTheId) {
  EXPECT_EQ(KeyPattern("user:*:name").id_of("user:7:name"), "7");
  EXPECT_EQ(KeyPattern("v?:[a*]\\*:*").id_of("v1:a*:42"), "42");
  EXPECT_EQ(KeyPattern("a\\?*z").key_of("7"), "a?7z");
  EXPECT_FALSE(KeyPattern("a:*:*").has_id());
  EXPECT_FALSE(KeyPattern("a\\*").has_id());
  EXPECT_FALSE(KeyPattern("v?:*").spells_keys());
}

RC_GTEST_PROP(KeyPattern, AgreesWithTheGlob, ()) {
  const auto text_of = [](const std::string& letters) {
    return *rc::gen::resize(5, rc::gen::container<std::string>(rc::gen::elementOf(letters)));
  };
  for (int round = 0; round < 20; ++round) {
    const KeyPattern pattern(text_of("aab**?[]\\"));
    const std::string key = text_of("aab*\\");
    RC_ASSERT(pattern.matches(key) == wire::glob_matches(pattern.text(), key));
    if (pattern.matches(key)) RC_ASSERT(key.starts_with(pattern.prefix()));
  }
}

}  // namespace
}  // namespace seawall::proxy
