#include "proxy/admin/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <set>

#include "wire/version.h"

namespace seawall::proxy {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

/// One of a rule's figures. A name that ends in _total is a counter's.
struct RuleMetric {
  std::string_view figure;
  std::string_view name;
  std::string_view help;
};

constexpr RuleMetric rule_metrics[] = {
    {"hits", "hits_total", "Keys read that existed."},
    {"misses", "misses_total", "Keys read that did not exist."},
    {"waits", "waits_total", "Misses that were held."},
    {"loads", "loads_total", "Keys loaded from the database, by the application or the gateway."},
    {"rejections", "absent_replies_total", "Misses that were answered as absent."},
    {"filter_rejections", "filter_rejections_total", "Misses that the filter turned away."},
    {"early_refreshes", "early_refreshes_total", "Values refreshed before they expired."},
    {"overloads", "overloads_total", "Misses let go, or failed, for want of time or room."},
    {"stale_values", "stale_values_total", "Misses that got the last value of a failing origin."},
    {"capped_fills", "capped_fills_total", "Stores cut short, since they may be stale."},
    {"shadow", "rule_in_shadow", "1 if the rule only counts."},
    {"circuit_open", "circuit_open", "1 while all misses fail without a query."},
    {"filter_ids", "filter_ids", "Ids in the filter."},
    {"filter_capacity", "filter_capacity_ids", "Ids that fit before the filter grows."},
    {"filter_bytes", "filter_memory_bytes", "The filter's memory."},
    {"filter_builds", "filter_builds_total", "Builds of the filter that have ended well."},
    {"warming", "warming", "1 during a warming run."},
    {"warmed_keys", "warmed_keys_total", "Keys that warming has stored."},
    {"feed_following", "feed_following", "1 while the change feed is connected."},
    {"feed_changes", "feed_changes_total", "Row changes that the feed has reported."}};

constexpr std::pair<std::string_view, const char*> causes[] = {
    {"coalesced", "single_flight"},
    {"bad_ids", "id_check"},
    {"filter_rejections", "filter"},
    {"cached_absences", "cached_absence"}};

/// Gathers samples into their families.
class Sheet {
 public:
  template <class Number>
  void add(std::string_view name, std::string_view help, Number value, Labels labels = {}) {
    const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    ClientMetric& sample = new_sample(name, help, type, std::move(labels));
    sample.counter.value = sample.gauge.value = static_cast<double>(value);
  }

  void add(std::string_view name, std::string_view help, const Latencies& times,
           Labels labels = {}) {
    auto& histogram = new_sample(name, help, MetricType::Histogram, std::move(labels)).histogram;
    histogram.sample_sum = times.seconds;
    for (size_t at = 0; at < times.buckets.size(); ++at) {
      histogram.bucket.push_back(
          {histogram.sample_count += times.buckets[at],
           at < Latencies::bounds.size() ? Latencies::bounds[at] : INFINITY});
    }
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  ClientMetric& new_sample(std::string_view name, std::string_view help, MetricType type,
                           Labels labels) {
    const auto [place, added] = places_.try_emplace(name, families_.size());
    if (added) families_.push_back({fmt::format("seawall_{}", name), std::string(help), type});
    return families_[place->second].metric.emplace_back(ClientMetric{std::move(labels)});
  }

  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string_view, size_t> places_;
};

void add_rule(Sheet& sheet, const Rule& rule) {
  const RuleConfig& config = rule.config();
  Labels labels{{"rule", config.match.text()}};
  if (config.db != 0) labels.push_back({"db", std::to_string(config.db)});
  const Figures listed = rule.figures();
  std::map<std::string_view, uint64_t> figures(listed.begin(), listed.end());
  for (const auto& [figure, cause] : causes) {
    Labels with_cause = labels;
    with_cause.push_back({"cause", cause});
    if (config.is_on()) {
      sheet.add("loads_saved_total", "Misses answered without a load of their own.",
                figures[figure], with_cause);
    } else {
      sheet.add("shadow_loads_saved_total", "Loads that a rule in shadow mode would have saved.",
                std::exchange(figures[figure], 0), with_cause);
    }
  }
  for (const RuleMetric& metric : rule_metrics) {
    const auto found = figures.find(metric.figure);
    if (found != figures.end()) sheet.add(metric.name, metric.help, found->second, labels);
  }
}

void add_origin(Sheet& sheet, const std::string& name, const OriginLoad& load) {
  const Labels labels{{"origin", name}};
  sheet.add("origin_queries_total", "Queries sent to the origin.", load.queries, labels);
  sheet.add("origin_failures_total", "Queries that failed or timed out.", load.failures, labels);
  sheet.add("origin_latency_seconds", "The time of a query.", load.latency, labels);
}

void add_backend(Sheet& sheet, const BackendHealth& backend) {
  sheet.add("backend_latency_seconds", "Sampled round trips to the backend.", backend.latency);
  if (backend.store_bytes) {
    sheet.add("store_memory_bytes", "What the embedded store holds.", *backend.store_bytes);
  }
  for (const NodeHealth& node : backend.nodes) {
    const Labels labels{{"node", node.address}};
    sheet.add("backend_node_up", "1 while the node answers.", node.up,
              {labels[0], {"role", node.is_primary ? "primary" : "replica"}});
    if (node.is_primary) continue;
    sheet.add("replica_lag_seconds", "For how long the replica has lacked a write.",
              node.lag_seconds, labels);
    if (!node.lag_bytes) continue;
    sheet.add("replica_lag_bytes", "How far the replica is behind.", *node.lag_bytes, labels);
  }
}

void add_process(Sheet& sheet, const Vitals& vitals, Readiness readiness) {
  sheet.add("build_info", "The version, as a label.", 1,
            {{"version", std::string(wire::seawall_version())}});
  sheet.add("ready", "1 while /readyz is.", readiness == Readiness::ready);
  sheet.add("uptime_seconds", "The time since the start.",
            std::chrono::duration<double>(vitals.uptime).count());
  sheet.add("clients", "Connected clients.", vitals.clients);
  sheet.add("resident_memory_bytes", "The process's resident memory.", vitals.resident_bytes);
  const Reloads& reloads = vitals.reloads;
  sheet.add("reloads_total", "Reloads that took effect.", reloads.done);
  sheet.add("reloads_refused_total", "Reloads that were refused.", reloads.refused);
  sheet.add("last_reload_refused", "1 if the latest reload was refused.", reloads.last_was_refused);
  sheet.add("restart_needed", "1 if the file has changes that only a restart puts in force.",
            !reloads.need_restart.empty());
  for (const auto& [user, delayed] : vitals.delayed) {
    sheet.add("delayed_requests_total", "Requests that a rate limit has delayed.", delayed,
              {{"user", user}});
  }
}

}  // namespace

std::string metrics_text(const Console& console) {
  Sheet sheet;
  const Vitals vitals = console.vitals();
  add_process(sheet, vitals, console.readiness());
  // A second rule with the same keys gets none of them, and would repeat the first one's series.
  std::set<std::pair<int, std::string>> seen;
  for (const auto& rule : console.guard().rules()) {
    if (rule && seen.emplace(rule->config().db, rule->config().match.text()).second) {
      add_rule(sheet, *rule);
    }
  }
  const std::shared_ptr<const Setup> setup = console.setup();
  for (const auto& [name, origin] : setup->origins) add_origin(sheet, name, origin->load_so_far());
  add_backend(sheet, vitals.backend);
  return sheet.text();
}

}  // namespace seawall::proxy
