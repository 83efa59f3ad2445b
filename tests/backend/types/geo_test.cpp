#include "backend/types/geo.h"

#include <cmath>

#include "tests/backend/types/model_test.h"

namespace seawall::backend {
namespace {

using GeoTest = ModelTest;

TEST_F(GeoTest, ACoverHoldsEveryPointOfItsAreaOnce) {
  const auto spread = [&](double limit) { return (below(2000001) / 1e6 - 1) * limit; };
  size_t inside = 0;
  for (int round = 0; round < 3000; ++round) {
    const double size = std::pow(10, below(750) / 100.0);
    const bool box = below(2) == 0;
    const geo::Point center{std::clamp(spread(190), -180.0, 180.0), spread(85)};
    const geo::Area area{center, box, size, box ? size * (1 + spread(0.9)) : size};
    const auto cover = area.cover();
    for (int i = 0; i < 40; ++i) {
      const double degrees = size / 100000;
      const double score =
          geo::to_score({std::remainder(center.longitude + spread(degrees * (i % 4 * 3 + 1)), 360),
                         std::clamp(center.latitude + spread(degrees), -85.05112878, 85.05112878)});
      if (!area.distance_within(geo::from_score(score))) continue;
      ++inside;
      const auto holds = [&](geo::ScoreSpan span) { return span.min <= score && score < span.max; };
      ASSERT_EQ(std::count_if(cover.begin(), cover.end(), holds), 1) << "round " << round;
    }
  }
  EXPECT_GT(inside, 20000);
}

}  // namespace
}  // namespace seawall::backend
