#include "proxy/config/explain.h"

#include <algorithm>

#include "proxy/config/id_limit.h"
#include "wire/log.h"

namespace seawall::proxy {
namespace {

std::string line(std::string_view topic, std::string_view text) {
  return fmt::format("  {:<10} {}\n", topic, text);
}

std::string absent_reply(const AbsentReply& absent) {
  if (absent.kind == AbsentReply::Kind::marker) return log::quoted(absent.marker);
  return absent.kind == AbsentReply::Kind::error ? "an error" : "nil";
}

std::string filter_text(const RuleConfig& rule, const FilterConfig& filter) {
  const std::string start = fmt::format(
      "a {} filter of the ids in ", filter.kind == FilterConfig::Kind::bloom ? "bloom" : "cuckoo");
  const std::string answer = "an id that it lacks gets " + absent_reply(rule.absent);
  if (!filter.file.empty()) return fmt::format("{}{}; {}", start, filter.file.string(), answer);
  const std::string unless =
      filter.max_lag == Millis::zero()
          ? ""
          : fmt::format(", or at once within {} of a rebuild", format_duration(filter.max_lag));
  return fmt::format("{}origin {}, rebuilt every {}; {} once a batched look-up confirms that{}",
                     start, rule.origin, format_duration(filter.rebuild), answer, unless);
}

std::string read_through_lines(const RuleConfig& rule, const LoadConfig& load) {
  std::string absent = "no row gives " + absent_reply(rule.absent);
  if (load.absent_ttl > Millis::zero()) {
    absent += ", which is remembered for " + format_duration(load.absent_ttl);
  }
  std::string failure = "an error that names the origin";
  if (load.stale_if_error > Millis::zero()) {
    failure = fmt::format("the last value, up to {} past its TTL; else {}",
                          format_duration(load.stale_if_error), failure);
  }
  return line("miss", fmt::format("read-through: loaded once from origin {}, and kept for {}{}",
                                  rule.origin, format_duration(load.ttl),
                                  load.shape == RowShape::hash ? " as a hash" : "")) +
         line("absent", absent) + line("failure", failure) +
         line("wait", fmt::format("at most {}, then an error", format_duration(rule.max_wait)));
}

std::string cache_aside_lines(const RuleConfig& rule) {
  std::string lines =
      line("miss", "cache-aside: the first reader gets nil, and the others wait for its fill");
  if (rule.max_misses > 0) {
    lines += line("admission", fmt::format("at most {} loads at once", rule.max_misses));
  }
  return lines + line("wait", fmt::format("at most {}, then {}", format_duration(rule.max_wait),
                                          rule.on_overload == Overload::miss ? "nil" : "an error"));
}

std::string miss_lines(const RuleConfig& rule, std::string_view key) {
  std::string lines;
  if (rule.match.has_id()) {
    const std::string_view id = rule.match.id_of(key);
    const bool too_long = is_too_long(rule, id);
    if (too_long || !rule.id.accepts(id)) {
      const std::string fault = too_long ? fmt::format("longer than {} kB", max_id_bytes >> 10)
                                         : "not " + rule.id.describe();
      return line("id", fmt::format("{} is {}", log::quoted(id), fault)) +
             line("miss", fmt::format("absent: gets {} at once", absent_reply(rule.absent)));
    }
    lines = line("id", log::quoted(id));
  }
  if (rule.filter) lines += line("filter", filter_text(rule, *rule.filter));
  return lines + (rule.load ? read_through_lines(rule, *rule.load) : cache_aside_lines(rule));
}

std::string warming_text(const WarmConfig& warm) {
  std::string source = (warm.file.empty() ? warm.ids_file : warm.file).string();
  if (!warm.ids_query.empty()) source = "a query";
  if (!warm.hot_file.empty()) source = "the hot keys saved in " + warm.hot_file.string();
  return fmt::format("at start-up{}, from {}{}",
                     warm.every > Millis::zero() ? " and every " + format_duration(warm.every) : "",
                     source, warm.pin ? "; those keys are pinned" : "");
}

std::string value_lines(const RuleConfig& rule) {
  std::string lines =
      line("jitter", rule.jitter == 0
                         ? "off"
                         : fmt::format("a TTL is shortened by up to {:g}%", rule.jitter * 100));
  const std::string_view how =
      rule.load ? "a busy key is reloaded" : "one reader of a busy key gets nil";
  lines += line("refresh",
                rule.refresh_early ? fmt::format("{} shortly before it expires", how) : "off");
  return rule.warm ? lines + line("warming", warming_text(*rule.warm)) : lines;
}

std::string change_lines(const RuleConfig& rule) {
  std::string deletes =
      fmt::format("caps the fill of any nil of the last {}", format_duration(rule.lease_ttl));
  if (rule.delete_again > Millis::zero()) {
    deletes += ", and is repeated after " + format_duration(rule.delete_again);
  }
  std::string lines = line("delete", deletes);
  if (rule.feed) lines += line("feed", "deleted when its row changes in " + rule.feed->table);
  if (rule.shared) lines += line("shared", "leases hold across the gateways of one backend");
  if (rule.profile.name != Profile().name) lines += line("profile", rule.profile.name);
  return lines;
}

}  // namespace

std::string explain(const Config& config, int db, std::string_view key) {
  const auto rule = std::find_if(config.rules.begin(), config.rules.end(), [&](const auto& next) {
    return next.db == db && next.match.matches(key);
  });
  if (rule == config.rules.end()) {
    std::string text = fmt::format(
        "{} is under no rule in db {}: it gets exactly Redis's behaviour.\n", log::quoted(key), db);
    for (const RuleConfig& other : config.rules) {
      if (!other.match.matches(key)) continue;
      return text + fmt::format("A rule takes it in db {}; try --db {}.\n", other.db, other.db);
    }
    return text;
  }
  const std::string heading = fmt::format("{} is under rule {} ({})", log::quoted(key),
                                          log::quoted(rule->match.text()), rule->place);
  if (rule->mode == Mode::off)
    return heading + ", which is off: it gets exactly Redis's behaviour.\n";
  const std::string_view caveat =
      rule->is_on() ? "" : ", which is in shadow mode and only counts. If it were on:";
  return fmt::format("{}{}\n", heading, caveat) + miss_lines(*rule, key) + value_lines(*rule) +
         change_lines(*rule);
}

}  // namespace seawall::proxy
