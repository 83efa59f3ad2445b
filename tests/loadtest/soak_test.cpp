#include <gmock/gmock.h>

#include "loadtest/soak/trend.h"
#include "loadtest/soak/visitor.h"
#include "tests/support/servers.h"

namespace seawall::loadtest {
namespace {

TEST(Soak, ALevelIsFlatUnlessItGrowsAfterTheFirstQuarter) {
  EXPECT_TRUE(Trend({1, 5, 20, 20, 21, 90, 21, 21}).is_flat(0));
  EXPECT_FALSE(Trend({20, 21, 22, 23, 24, 25, 26, 27}).is_flat(1));
}

TEST(Soak, AVisitorNoticesAValueOfAnotherKey) {
  const Server node = test::start_node();
  const auto store_rows = [&](size_t shift) {
    Command store = {"MSET"};
    for (size_t id = 1; id <= soak_rows; ++id) {
      store.push_back("through:" + std::to_string(id));
      store.push_back("through:" + std::to_string(id + shift) + "=");
    }
    node.connect().run(store);
  };
  store_rows(0);
  for (const size_t number : {0, 1}) EXPECT_TRUE(Visitor(node.port(), number).act_in_every_way());
  store_rows(1);
  Visitor visitor(node.port(), 2);
  EXPECT_THAT(
      [&] {
        for (int left = 500; left > 0; --left) visitor.act();
      },
      testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("was answered with")));
}

}  // namespace
}  // namespace seawall::loadtest
