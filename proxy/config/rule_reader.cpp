#include "proxy/config/rule_reader.h"

#include <algorithm>
#include <boost/algorithm/hex.hpp>

#include "filters/filter.h"
#include "proxy/config/nearest.h"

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

AbsentReply read_absent(const Section& rule) {
  using Kind = AbsentReply::Kind;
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
  load.allow({"ttl", "absent_ttl"}, {"stale_if_error", "as"});
  load.require("ttl");
  return {load.duration("ttl").value_or(Millis()),
          load.duration("absent_ttl", Millis()).value_or(Millis())};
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

WarmConfig read_warm(const Section& section) {
  section.allow({"ids", "ids_file", "file", "rate", "pin"}, {"every"});
  if (section.flag("pin") == true) section.refuse_as_planned("pin", "true");
  if (section.has("ids") + section.has("ids_file") + section.has("file") != 1) {
    section.refuse("", "needs exactly one of ids, ids_file and file");
  }
  WarmConfig warm;
  warm.ids_query = section.filled_text("ids").value_or("");
  warm.ids_file = section.file("ids_file").value_or("");
  warm.file = section.file("file").value_or("");
  warm.rate = section.integer("rate", 1, 100'000'000).value_or(warm.rate);
  return warm;
}

void check_origin(const Section& section, const RuleConfig& rule,
                  const std::vector<OriginOptions>& origins) {
  std::vector<std::string_view> names;
  names.reserve(origins.size());
  for (const OriginOptions& origin : origins) names.emplace_back(origin.name);
  if (!rule.origin.empty() && std::find(names.begin(), names.end(), rule.origin) == names.end()) {
    const std::string hint =
        names.empty() ? "" : fmt::format(R"(; the nearest is "{}")", nearest(rule.origin, names));
    section.refuse("origin", fmt::format("there is no [origin.{}]{}", rule.origin, hint));
  }

  const bool filter_asks = rule.filter && rule.filter->file.empty();
  const bool complete = !rule.origin.empty() && !rule.rows.empty();
  if (rule.load && !complete) {
    section.refuse("load", "read-through needs the rule's origin and rows");
  } else if (filter_asks && !complete) {
    section.refuse("filter", "needs the rule's origin and rows, or a file of ids");
  } else if (!rule.rows.empty() && rule.origin.empty()) {
    section.refuse("rows", "needs the rule's origin");
  }
}

void check_protections(const Section& section, const RuleConfig& rule) {
  for (const std::string_view key : {"id", "filter", "load"}) {
    if (!section.has(key) || rule.match.has_id()) continue;
    section.refuse("match",
                   fmt::format("a rule with {} needs exactly one *, which is the id", key));
    return;
  }
  if (rule.filter && !rule.load && rule.absent.kind == AbsentReply::Kind::nil) {
    section.refuse(
        section.has("absent") ? "absent" : "filter",
        R"(a cache-aside filter with absent = "nil" protects nothing, since a nil sends )"
        R"(the application to the database; set absent to its cached null, as in )"
        R"({ text = "null" }, or to "error")");
  }
  if (!rule.warm || !rule.warm->file.empty()) return;
  if (!rule.load) {
    section.refuse("warm", "ids and ids_file need the rule's load; without it, use warm.file");
  } else if (!rule.match.spells_keys()) {
    section.refuse("warm", "an id does not say which key to warm while match has ? or [...]");
  }
}

}  // namespace

RuleConfig read_rule(const Section& section, const std::vector<OriginOptions>& origins) {
  const size_t earlier_mistakes = section.mistakes();
  section.allow({"match",         "db",       "mode",       "profile",     "jitter",
                 "refresh_early", "max_wait", "max_misses", "on_overload", "lease_ttl",
                 "near_cache",    "shared",   "read_from",  "id",          "absent",
                 "origin",        "rows",     "load",       "filter",      "warm"},
                {"delete_again", "feed"});
  section.require("match");
  section.choice("profile", {"plain"},
                 {"spring", "django", "rails", "laravel", "keyv", "go-zero", "dotnet"});
  if (section.flag("shared") == true) section.refuse_as_planned("shared", "true");

  RuleConfig rule;
  rule.place = section.place();
  rule.match = KeyPattern(section.filled_text("match").value_or("*"));
  rule.db = static_cast<int>(section.integer("db", 0, INT32_MAX).value_or(rule.db));
  rule.enabled = section.choice("mode", {"on", "off"}, {"shadow"}) != "off";
  rule.jitter = section.number("jitter", 0, 1).value_or(rule.jitter);
  rule.refresh_early = section.flag("refresh_early").value_or(rule.refresh_early);
  rule.max_wait = section.duration("max_wait", Millis()).value_or(rule.max_wait);
  rule.max_misses = section.integer("max_misses", 0, INT32_MAX).value_or(rule.max_misses);
  if (section.choice("on_overload", {"miss", "error"}) == "error") {
    rule.on_overload = Overload::error;
  }
  rule.lease_ttl = section.duration("lease_ttl").value_or(rule.lease_ttl);
  rule.id = read_id(section);
  rule.absent = read_absent(section);
  rule.origin = section.filled_text("origin").value_or("");
  rule.rows = section.filled_text("rows").value_or("");
  if (const auto load = section.section("load")) rule.load = read_load(*load);
  if (const auto filter = section.section("filter")) rule.filter = read_filter(*filter);
  if (const auto warm = section.section("warm")) rule.warm = read_warm(*warm);

  // A key that could not be read would make its neighbours look wrong too.
  if (section.mistakes() > earlier_mistakes) return rule;
  check_origin(section, rule, origins);
  check_protections(section, rule);
  const bool waits_for_origin = rule.load || (rule.filter && rule.filter->file.empty());
  if (waits_for_origin && rule.max_wait == Millis::zero()) {
    section.refuse("max_wait", "must be above zero, since reads wait for the origin");
  }
  return rule;
}

}  // namespace seawall::proxy
