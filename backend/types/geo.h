#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// Places on the Earth as scores of a sorted set. A score interleaves 26 bits of longitude with 26
/// of latitude, so that every cell of every coarser grid is one range of scores.
namespace seawall::backend::geo {

struct Point {
  double longitude = 0;
  double latitude = 0;
};

/// Whether a point is on the grid, which ends short of the poles as web maps do.
bool is_valid(Point point);
uint64_t to_score(Point point);
/// The middle of the score's cell.
Point from_score(double score);
/// The standard geohash of eleven characters.
std::string to_geohash(Point point);
/// Meters along the surface.
double distance(Point a, Point b);

/// Scores from `min` up to but without `max`.
struct ScoreSpan {
  double min;
  double max;
  friend bool operator==(const ScoreSpan&, const ScoreSpan&) = default;
};

/// A circle or an upright box, in meters.
struct Area {
  Point center;
  bool is_box = false;
  /// Both are the radius of a circle.
  double half_width = 0;
  double half_height = 0;

  /// How far `point` is from the center, if it is inside.
  std::optional<double> distance_within(Point point) const;
  /// A few distinct cells that hold all of the area, starting with the one of its center.
  std::vector<ScoreSpan> cover() const;
};

}  // namespace seawall::backend::geo
