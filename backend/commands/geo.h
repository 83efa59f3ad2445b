#pragma once

#include "backend/commands/sorted_sets.h"
#include "backend/types/geo.h"

/// What the commands on places share with those that search them.
namespace seawall::backend {

Result<geo::Point> parse_point(Arguments& args);
/// The meters in a unit.
Result<double> parse_unit(Arguments& args);
std::optional<geo::Point> locate(const SortedSet& set, std::string_view name);

void reply_point(Reply& out, geo::Point point);
void reply_distance(Reply& out, double distance);

}  // namespace seawall::backend
