#include <fmt/format.h>

#include "tests/proxy/guard/guard_fixture.h"
#include "wire/text.h"

namespace seawall::proxy {
namespace {

/// The request with its TTL halved, or "as is".
std::string halved(TtlCommand command, std::string_view line) {
  const auto owned = wire::split_words(line).value_or(std::vector<std::string>());
  const std::vector<std::string_view> words(owned.begin(), owned.end());
  const auto ttl = find_ttl(command, words);
  if (!ttl) return "as is";
  return fmt::to_string(
      fmt::join(Retimed(command, words, {ttl->position, ttl->ttl / 2}).words(), " "));
}

TEST(Jitter, CoversEveryRelativeTtl) {
  EXPECT_EQ(halved(TtlCommand::set, "set k ex ex 3 get"), "set k ex PX 1500 get");
  EXPECT_EQ(halved(TtlCommand::set, "set k v XX Px 3000"), "set k v XX PX 1500");
  EXPECT_EQ(halved(TtlCommand::getex, "getex k EX 3"), "getex k PX 1500");
  EXPECT_EQ(halved(TtlCommand::setex, "setex k 3 v"), "PSETEX k 1500 v");
  EXPECT_EQ(halved(TtlCommand::psetex, "psetex k 3000 v"), "psetex k 1500 v");
  EXPECT_EQ(halved(TtlCommand::expire, "expire k 3 nx"), "PEXPIRE k 1500 nx");
  EXPECT_EQ(halved(TtlCommand::pexpire, "pexpire k 3000"), "pexpire k 1500");
}

TEST(Jitter, LeavesDeadlinesDeletesAndMistakesAlone) {
  for (const char* line : {"set k v", "set k v keepttl", "set k v exat 99", "set k v pxat 99",
                           "set k v ex", "set k v ex 0", "set k v ex -1", "set k v ex 1.5",
                           "set k v ex 1 px 1", "set k v ex 9223372036854775807"}) {
    EXPECT_EQ(halved(TtlCommand::set, line), "as is") << line;
  }
  EXPECT_EQ(halved(TtlCommand::expire, "expire k 0"), "as is");
  EXPECT_EQ(halved(TtlCommand::getex, "getex k persist"), "as is");
}

TEST(Jitter, LeavesATtlThatIsComparedAlone) {
  EXPECT_EQ(halved(TtlCommand::expire, "expire k 3 GT"), "as is");
  EXPECT_EQ(halved(TtlCommand::pexpire, "pexpire k 3000 xx lt"), "as is");
  EXPECT_EQ(halved(TtlCommand::setex, "setex k 3 gt"), "PSETEX k 1500 gt");
}

TEST(Jitter, OnlyShortensAndNeverToZero) {
  std::set<int64_t> seen;
  for (int round = 0; round < 5000; ++round) {
    seen.insert(jittered(100ms, 0.1).count());
    ASSERT_EQ(jittered(1ms, 1), 1ms);
    ASSERT_GE(jittered(3ms, 1), 1ms);
  }
  EXPECT_EQ(seen.size(), 11);
  EXPECT_EQ(*seen.begin(), 90);
  EXPECT_EQ(*seen.rbegin(), 100);
}

TEST_F(GuardTest, SetNxIsJitteredOnlyWhenItFillsALease) {
  start();
  const std::vector<std::string_view> words{"set", "k:1", "v", "nx", "ex", "100"};
  EXPECT_FALSE(guard->jitter(0, TtlCommand::set, words));
  get("k:1");
  EXPECT_TRUE(guard->jitter(0, TtlCommand::set, words));
  EXPECT_FALSE(guard->jitter(1, TtlCommand::set, words));
}

}  // namespace
}  // namespace seawall::proxy
