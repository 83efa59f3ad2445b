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

}  // namespace
}  // namespace seawall::proxy
