#include "proxy/config/rule_reader.h"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>

#include "filters/filter.h"
#include "proxy/config/nearest.h"
#include "proxy/config/rule_checks.h"

namespace seawall::proxy {
namespace {

IdCheck read_id(const Section& rule) {
  if (!rule.has_table("id")) {
    const auto form = rule.choice("id", {"integer", "uuid"});
    if (!form) return IdCheck();
    return IdCheck(form == "uuid" ? IdCheck::Form::uuid : IdCheck::Form::integer);
  }
  const Section id = *rule.section("id");
  id.allow({"regex"});
  id.require("regex");
  const auto regex = id.filled_text("regex");
  return regex ? id.accept("regex", IdCheck::from_regex(*regex)).value_or(IdCheck()) : IdCheck();
}

Result<std::string> parse_hex(const std::string& digits) {
  try {
    return boost::algorithm::unhex(digits);
  } catch (const boost::algorithm::hex_decode_error&) {
    return Error("must be pairs of hexadecimal digits");
  }
}

AbsentReply read_absent(const Section& rule, const Profile& profile) {
  using Kind = AbsentReply::Kind;
  if (!rule.has("absent") && !profile.marker.empty()) {
    return {Kind::marker, parse_hex(std::string(profile.marker)).take()};
  }
  if (!rule.has_table("absent")) {
    return {rule.choice("absent", {"nil", "error"}) == "error" ? Kind::error : Kind::nil};
  }
  const Section absent = *rule.section("absent");
  absent.allow({"text", "hex"});
  if (absent.has("text") == absent.has("hex")) absent.refuse("", "needs either text or hex");
  const auto hex = absent.text("hex");
  const auto marker = hex ? absent.accept("hex", parse_hex(*hex)) : absent.text("text");
  return {Kind::marker, marker.value_or("")};
}

LoadConfig read_load(const Section& load) {
  load.allow({"ttl", "absent_ttl", "stale_if_error", "as"});
  load.require("ttl");
  return {load.duration("ttl").value_or(Millis()),
          load.duration("absent_ttl", Millis()).value_or(Millis()),
          load.duration("stale_if_error", Millis()).value_or(Millis()),
          load.choice("as", {"string", "hash"}) == "hash" ? RowShape::hash : RowShape::string};
}

FilterConfig read_filter(const Section& section) {
  section.allow({"kind", "error_rate", "max_lag", "rebuild", "file"});
  FilterConfig filter;
  if (section.choice("kind", {"bloom", "cuckoo"}) == "cuckoo") {
    filter.kind = FilterConfig::Kind::cuckoo;
  }
  filter.error_rate = section.number("error_rate", filters::min_error_rate, filters::max_error_rate)
                          .value_or(filter.error_rate);
  filter.max_lag = section.duration("max_lag", Millis()).value_or(filter.max_lag);
  filter.rebuild = section.duration("rebuild").value_or(filter.rebuild);
  filter.file = section.file("file").value_or("");
  return filter;
}

/// In the folder that systemd gives a service for its state, or else beside the configuration file.
/// Its name stays the same while the rule's keys do.
std::filesystem::path default_hot_file(const Source& source, const RuleConfig& rule) {
  boost::crc_32_type sum;
  sum.process_bytes(rule.match.text().data(), rule.match.text().size());
  const char* const state = std::getenv("STATE_DIRECTORY");
  return (state ? std::filesystem::path(state) : source.folder()) /
         fmt::format("{}.hot-{}-{:08x}.txt", source.file.stem().string(), rule.db, sum.checksum());
}

WarmConfig read_warm(const Section& section, const RuleConfig& rule) {
  section.allow({"ids", "ids_file", "file", "hot_file", "rate", "every", "pin"});
  const int sources =
      section.has("ids") + section.has("ids_file") + section.has("file") + section.has("hot_file");
  if (sources > 1) section.refuse("", "takes only one of ids, ids_file, file and hot_file");
  WarmConfig warm;
  warm.ids_query = section.filled_text("ids").value_or("");
  warm.ids_file = section.file("ids_file").value_or("");
  warm.file = section.file("file").value_or("");
  if (const auto file = section.filled_text("hot_file")) {
    warm.hot_file = section.source().folder() / *file;
  }
  if (sources == 0) warm.hot_file = default_hot_file(section.source(), rule);
  warm.rate = section.integer("rate", 1, 100'000'000).value_or(warm.rate);
  warm.every = section.duration("every").value_or(Millis());
  warm.pin = section.flag("pin").value_or(false);
  if (warm.pin && section.has("file")) {
    section.refuse("pin", "reloads keys from the origin, so it needs ids, ids_file or hot keys");
  }
  return warm;
}

FeedOptions read_feed(const Section& section) {
  section.allow({"publication", "table", "id", "slot"});
  section.require("table");
  return {.table = section.filled_text("table").value_or(""),
          .id = section.filled_text("id").value_or("id"),
          .publication = section.filled_text("publication").value_or(""),
          .slot = section.filled_text("slot").value_or("")};
}

Profile read_profile(const Section& rule) {
  const std::string name = rule.text("profile").value_or("plain");
  std::vector<std::string_view> names;
  for (const Profile& profile : profiles()) {
    if (profile.name == name) return profile;
    names.push_back(profile.name);
  }
  rule.refuse("profile", fmt::format(R"(must be one of {}; the nearest is "{}")",
                                     fmt::join(names, ", "), nearest(name, names)));
  return {};
}

}  // namespace

RuleConfig read_rule(const Section& section, const std::vector<OriginOptions>& origins) {
  const size_t earlier_mistakes = section.mistakes();
  section.allow({"match",         "db",       "mode",       "profile",     "jitter",
                 "refresh_early", "max_wait", "max_misses", "on_overload", "lease_ttl",
                 "near_cache",    "shared",   "read_from",  "id",          "absent",
                 "origin",        "rows",     "load",       "filter",      "warm",
                 "delete_again",  "feed"});
  section.require("match");

  RuleConfig rule;
  rule.place = section.place();
  rule.profile = read_profile(section);
  rule.match = KeyPattern(section.filled_text("match").value_or("*"), rule.profile.lock_suffix);
  rule.db = static_cast<int>(section.integer("db", 0, INT32_MAX).value_or(rule.db));
  const auto mode = section.choice("mode", {"on", "shadow", "off"});
  rule.mode = mode == "off" ? Mode::off : mode == "shadow" ? Mode::shadow : Mode::on;
  rule.jitter = section.number("jitter", 0, 1).value_or(rule.profile.jitter);
  rule.refresh_early =
      section.flag("refresh_early").value_or(rule.profile.refresh_early || section.has("load"));
  rule.max_wait = section.duration("max_wait", Millis()).value_or(rule.profile.max_wait);
  rule.max_misses = section.integer("max_misses", 0, INT32_MAX).value_or(rule.max_misses);
  if (section.choice("on_overload", {"miss", "error"}) == "error") {
    rule.on_overload = Overload::error;
  }
  rule.lease_ttl = section.duration("lease_ttl").value_or(rule.lease_ttl);
  rule.delete_again = section.duration("delete_again", Millis()).value_or(Millis());
  rule.shared = section.flag("shared").value_or(false);
  rule.id = read_id(section);
  rule.absent = read_absent(section, rule.profile);
  rule.origin = section.filled_text("origin").value_or("");
  rule.rows = section.filled_text("rows").value_or("");
  if (const auto load = section.section("load")) rule.load = read_load(*load);
  if (const auto filter = section.section("filter")) rule.filter = read_filter(*filter);
  if (const auto warm = section.section("warm")) rule.warm = read_warm(*warm, rule);
  if (const auto feed = section.section("feed")) rule.feed = read_feed(*feed);

  // A key that could not be read would make its neighbours look wrong too.
  if (section.mistakes() > earlier_mistakes) return rule;
  check_rule(section, rule, origins);
  return rule;
}

}  // namespace seawall::proxy
