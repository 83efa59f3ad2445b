#include "proxy/config/fixed_settings.h"

#include <gmock/gmock.h>

namespace seawall::proxy {
namespace {

using testing::ElementsAre;

Config remote(const std::string& lines) {
  return parse_config("[backend]\nkind = 'standalone'\nnodes = ['cache:6379']\n" + lines, "f.toml")
      .take();
}

TEST(FixedSettings, AreNamedAndKept) {
  const Config started = remote("password = 'one'");
  Config next = remote("password = 'two'\ntls = true\n[gateway]\nthreads = 9\npassword = 'new'");
  EXPECT_THAT(keep_fixed_settings(started, next),
              ElementsAre("gateway.threads", "backend.password", "backend.tls"));
  EXPECT_EQ(next.backend, started.backend);
  EXPECT_EQ(next.password, "new");
}

TEST(FixedSettings, TheNearCacheAndReplicasNeedWhatWasFollowedFromTheStart) {
  const Config started = remote("[[rule]]\nmatch = 'p:*'\nnear_cache = true");
  Config next = remote(
      "[[rule]]\nmatch = 'p:1:*'\nnear_cache = true\n"
      "[[rule]]\nmatch = 'q:*'\nnear_cache = true\nread_from = 'replicas'");
  EXPECT_THAT(keep_fixed_settings(started, next),
              ElementsAre(R"(near_cache of rule "q:*")", R"(read_from of rule "q:*")"));
  EXPECT_TRUE(next.rules[0].near_cache);
  EXPECT_FALSE(next.rules[1].near_cache || next.rules[1].read_from_replicas);
}

}  // namespace
}  // namespace seawall::proxy
