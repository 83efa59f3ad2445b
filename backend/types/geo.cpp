#include "backend/types/geo.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace seawall::backend::geo {
namespace {

constexpr int finest_level = 26;
constexpr double earth_radius = 6372797.560856;
constexpr double half_equator = 20037726.37;
constexpr double radians_per_degree = std::numbers::pi / 180;

// An axis from -limit to +limit, cut into 2^level cells.
struct Axis {
  double limit;

  uint32_t cell(double degrees, int level) const {
    return static_cast<uint32_t>((degrees + limit) / (2 * limit) * (uint64_t{1} << level));
  }
  double edge(double cell, int level) const {
    return -limit + cell / static_cast<double>(uint64_t{1} << level) * (2 * limit);
  }
  double middle(uint32_t cell) const {
    const double sum = edge(cell, finest_level) + edge(cell + 1.0, finest_level);
    return std::clamp(sum / 2, -limit, limit);
  }
};

constexpr Axis longitudes{180};
constexpr Axis latitudes{85.05112878};
constexpr Axis geohash_latitudes{90};

// Masks of 32 bits in runs of 1, 2, 4, 8, 16 and 32.
constexpr uint64_t run_masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                  0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

uint64_t to_even_bits(uint64_t bits) {
  for (int i = 4; i >= 0; --i) bits = (bits | bits << (1 << i)) & run_masks[i];
  return bits;
}

uint32_t from_even_bits(uint64_t bits) {
  bits &= run_masks[0];
  for (int i = 0; i < 5; ++i) bits = (bits | bits >> (1 << i)) & run_masks[i + 1];
  return bits;
}

uint64_t interleave(uint32_t x, uint32_t y) { return to_even_bits(x) << 1 | to_even_bits(y); }

double radians(double degrees) { return degrees * radians_per_degree; }

double meridian_distance(Point a, Point b) {
  return earth_radius * std::abs(radians(b.latitude) - radians(a.latitude));
}

// The cells along one axis that an interval touches, relative to the cell of its middle.
struct Reach {
  uint32_t cell;
  bool lower;
  bool upper;
  bool within_neighbours;

  Reach(const Axis& axis, double middle, double half, int level) : cell(axis.cell(middle, level)) {
    lower = level == 1 || axis.edge(cell, level) >= middle - half;
    upper = level == 1 || axis.edge(cell + 1.0, level) <= middle + half;
    within_neighbours = axis.edge(cell - 1.0, level) <= middle - half &&
                        axis.edge(cell + 2.0, level) >= middle + half;
  }

  bool includes(int step) const { return step == 0 || (step < 0 ? lower : upper); }
};

// Where the search for a grid starts. It sets the order of unsorted results, as in Redis.
int level_for(double radius, double latitude) {
  if (radius == 0) return finest_level;
  int level = -1 - (std::abs(latitude) > 66) - (std::abs(latitude) > 80);
  for (; radius < half_equator; radius *= 2) ++level;
  return std::clamp(level, 1, finest_level);
}

}  // namespace

bool is_valid(Point point) {
  return std::abs(point.longitude) <= longitudes.limit &&
         std::abs(point.latitude) <= latitudes.limit;
}

uint64_t to_score(Point point) {
  return interleave(longitudes.cell(point.longitude, finest_level),
                    latitudes.cell(point.latitude, finest_level));
}

Point from_score(double score) {
  // Any sorted set can be asked, so the score may be far outside the grid.
  const uint64_t bits = std::abs(score) < 0x1p63 ? static_cast<int64_t>(score) : 0;
  return {longitudes.middle(from_even_bits(bits >> 1)), latitudes.middle(from_even_bits(bits))};
}

std::string to_geohash(Point point) {
  const uint64_t bits = interleave(longitudes.cell(point.longitude, finest_level),
                                   geohash_latitudes.cell(point.latitude, finest_level));
  std::string text(11, '0');
  for (int i = 0; i < 10; ++i)
    text[i] = "0123456789bcdefghjkmnpqrstuvwxyz"[bits >> (2 * finest_level - 5 * (i + 1)) & 31];
  return text;
}

double distance(Point a, Point b) {
  const double across = std::sin((radians(b.longitude) - radians(a.longitude)) / 2);
  if (across == 0) return meridian_distance(a, b);
  const double along = std::sin((radians(b.latitude) - radians(a.latitude)) / 2);
  const double shrink = std::cos(radians(a.latitude)) * std::cos(radians(b.latitude));
  const double haversine = along * along + shrink * across * across;
  return 2 * earth_radius * std::asin(std::sqrt(std::min(haversine, 1.0)));
}

std::optional<double> Area::distance_within(Point point) const {
  // The margin leaves a circle's rim to the exact test, which rounds differently.
  if (meridian_distance(center, point) > half_height + (is_box ? 0 : 1)) return std::nullopt;
  if (is_box && distance(point, {center.longitude, point.latitude}) > half_width)
    return std::nullopt;
  const double meters = distance(center, point);
  if (!is_box && meters > half_width) return std::nullopt;
  return meters;
}

std::vector<ScoreSpan> Area::cover() const {
  const double half_latitude = half_height / earth_radius / radians_per_degree;
  // The area spans most degrees on its side towards the pole, and all of them once it is near.
  const double poleward = std::min(std::abs(center.latitude) + half_latitude, 90.0);
  const double half_chord = std::sin(std::min(half_width / earth_radius, 3.0) / 2);
  const double half_sine = half_chord / std::cos(radians(poleward));
  const bool all_around = half_sine >= 1 || half_width > 3 * earth_radius;
  const double half_longitude = all_around ? 180 : 2 * std::asin(half_sine) / radians_per_degree;

  const double radius = is_box ? std::hypot(half_width, half_height) : half_width;
  for (int level = level_for(radius, center.latitude);; --level) {
    const Reach x(longitudes, center.longitude, half_longitude, level);
    const Reach y(latitudes, center.latitude, half_latitude, level);
    if (level > 1 && !(x.within_neighbours && y.within_neighbours)) continue;

    constexpr std::pair<int, int> steps[] = {{0, 0}, {0, 1},  {0, -1}, {1, 0},  {-1, 0},
                                             {1, 1}, {-1, 1}, {1, -1}, {-1, -1}};
    const uint32_t wrap = (1U << level) - 1;
    const int shift = 2 * (finest_level - level);
    std::vector<ScoreSpan> spans;
    for (const auto& [east, north] : steps) {
      if (!x.includes(east) || !y.includes(north)) continue;
      const uint64_t cell = interleave((x.cell + east) & wrap, (y.cell + north) & wrap);
      const ScoreSpan span{static_cast<double>(cell << shift),
                           static_cast<double>((cell + 1) << shift)};
      if (std::find(spans.begin(), spans.end(), span) == spans.end()) spans.push_back(span);
    }
    // A point exactly on the grid's northern or eastern limit scores beyond every cell.
    if (center.longitude + half_longitude >= longitudes.limit ||
        center.longitude - half_longitude <= -longitudes.limit ||
        center.latitude + half_latitude >= latitudes.limit)
      spans.push_back({0x1p52, 0x1p54});
    return spans;
  }
}

}  // namespace seawall::backend::geo
