#include "backend/commands/geo.h"

#include <fmt/format.h>

#include <cmath>

namespace seawall::backend {
namespace {

// With 17 decimals, less their trailing zeros.
void reply_degrees(Reply& out, double degrees) {
  char digits[32];
  const char* end =
      std::to_chars(digits, std::end(digits), degrees, std::chars_format::fixed, 17).ptr;
  while (end[-1] == '0') --end;
  out.real_text({digits, end - (end[-1] == '.')});
}

Outcome geoadd(Context& ctx, Arguments args, Reply& out) {
  const std::string_view key = args.next();
  AddRules rules;
  while (args.take_switch(
      {{"nx", &rules.only_new}, {"xx", &rules.only_known}, {"ch", &rules.count_changed}})) {
  }
  if (!args.more() || args.remaining() % 3 != 0 || (rules.only_new && rules.only_known))
    return wire::syntax_error();
  std::vector<ScoredMember> members;
  while (args.more()) {
    const auto score = static_cast<double>(geo::to_score(TRY(parse_point(args))));
    members.push_back({score, args.next()});
  }
  return add_members(ctx, out, key, members, rules);
}

template <bool AsHash>
Outcome positions(Context& ctx, Arguments args, Reply& out) {
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, args.next()));
  out.array(args.remaining());
  for (const std::string_view name : args.rest()) {
    if (const auto point = locate(set, name); AsHash)
      point ? out.bulk(geo::to_geohash(*point)) : out.null();
    else
      point ? reply_point(out, *point) : out.null_array();
  }
  return done;
}

Outcome geodist(Context& ctx, Arguments args, Reply& out) {
  args.next(3);
  if (args.remaining() > 1) return wire::syntax_error();
  const double unit = args.more() ? TRY(parse_unit(args)) : 1;
  const SortedSet& set = *TRY(read_or_empty<SortedSet>(ctx, args[1]));
  const auto from = locate(set, args[2]);
  const auto to = locate(set, args[3]);
  if (from && to)
    reply_distance(out, geo::distance(*from, *to) / unit);
  else
    out.null();
  return done;
}

}  // namespace

Result<geo::Point> parse_point(Arguments& args) {
  geo::Point point;
  point.longitude = TRY(args.real());
  point.latitude = TRY(args.real());
  if (geo::is_valid(point)) return point;
  return fail("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude, point.latitude);
}

Result<double> parse_unit(Arguments& args) {
  if (args.take("m")) return 1;
  if (args.take("km")) return 1000;
  if (args.take("ft")) return 0.3048;
  if (args.take("mi")) return 1609.34;
  return Error("ERR unsupported unit provided. please use M, KM, FT, MI");
}

std::optional<geo::Point> locate(const SortedSet& set, std::string_view name) {
  const auto score = set.score(name);
  return score ? std::optional(geo::from_score(*score)) : std::nullopt;
}

void reply_point(Reply& out, geo::Point point) {
  out.array(2);
  reply_degrees(out, point.longitude);
  reply_degrees(out, point.latitude);
}

void reply_distance(Reply& out, double distance) {
  const int64_t steps = std::llrint(distance * 10000);
  char digits[32];
  out.bulk({digits, fmt::format_to(digits, "{}.{:04}", steps / 10000, steps % 10000)});
}

Family geo_commands() {
  static constexpr Binding bindings[] = {
      {"geoadd", geoadd},
      {"geodist", geodist},
      {"geohash", positions<true>},
      {"geopos", positions<false>},
  };
  return bindings;
}

}  // namespace seawall::backend
