#include "proxy/config/rule_checks.h"

#include "proxy/config/nearest.h"

namespace seawall::proxy {
namespace {

bool filter_asks_origin(const RuleConfig& rule) { return rule.filter && rule.filter->file.empty(); }

const OriginOptions* find_origin(const Section& section, const RuleConfig& rule,
                                 const std::vector<OriginOptions>& origins) {
  std::vector<std::string_view> names;
  for (const OriginOptions& origin : origins) {
    if (origin.name == rule.origin) return &origin;
    names.emplace_back(origin.name);
  }
  if (rule.origin.empty()) return nullptr;
  const std::string hint =
      names.empty() ? "" : fmt::format(R"(; the nearest is "{}")", nearest(rule.origin, names));
  section.refuse("origin", fmt::format("there is no [origin.{}]{}", rule.origin, hint));
  return nullptr;
}

void check_sql_needs(const Section& section, const RuleConfig& rule) {
  const bool complete = !rule.origin.empty() && !rule.rows.empty();
  if (rule.load && !complete) {
    section.refuse("load", "read-through needs the rule's origin and rows");
  } else if (filter_asks_origin(rule) && !complete) {
    section.refuse("filter", "needs the rule's origin and rows, or a file of ids");
  } else if (!rule.rows.empty() && rule.origin.empty()) {
    section.refuse("rows", "needs the rule's origin");
  }
}

void check_http_limits(const Section& section, const RuleConfig& rule) {
  if (!rule.rows.empty()) section.refuse("rows", "an HTTP origin takes no query");
  if (filter_asks_origin(rule)) {
    section.refuse("filter", "an HTTP origin cannot list its ids; give the filter a file");
  }
  if (rule.load && rule.load->shape == RowShape::hash) {
    section.refuse("load", "an HTTP origin gives a body, which cannot be a hash");
  }
  if (rule.warm && !rule.warm->ids_query.empty()) {
    section.refuse("warm", "an HTTP origin takes no query; use ids_file");
  }
}

void check_feed_needs(const Section& section, const RuleConfig& rule, const FeedOptions& feed,
                      const OriginOptions* origin) {
  if (rule.origin.empty()) return section.refuse("feed", "needs the rule's origin");
  if (!rule.match.spells_keys()) {
    return section.refuse("feed", "needs a match with exactly one *, and no ? or [...]");
  }
  if (!origin) return;
  const Status status = check_feed(origin->url, feed);
  if (!status.ok()) section.refuse("feed", status.message());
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
    section.refuse("warm",
                   "ids, ids_file and hot keys need the rule's load; without it, use warm.file");
  } else if (!rule.match.spells_keys()) {
    section.refuse("warm", "an id does not say which key to warm while match has ? or [...]");
  }
}

}  // namespace

void check_rule(const Section& section, const RuleConfig& rule,
                const std::vector<OriginOptions>& origins) {
  const OriginOptions* origin = find_origin(section, rule, origins);
  if (origin && is_http_url(origin->url)) {
    check_http_limits(section, rule);
  } else {
    check_sql_needs(section, rule);
  }
  if (rule.feed) check_feed_needs(section, rule, *rule.feed, origin);
  check_protections(section, rule);
  if ((rule.load || filter_asks_origin(rule)) && rule.max_wait == Millis::zero()) {
    section.refuse("max_wait", "must be above zero, since reads wait for the origin");
  }
}

}  // namespace seawall::proxy
