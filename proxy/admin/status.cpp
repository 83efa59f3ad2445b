#include "proxy/admin/status.h"

#include <fmt/format.h>

#include "wire/log_format.h"
#include "wire/version.h"

namespace seawall::proxy {
namespace {

using log::json_quoted;

constexpr size_t hot_keys_shown = 10;

template <class Items, class Write>
std::string array_of(const Items& items, Write write) {
  std::vector<std::string> written;
  written.reserve(items.size());
  for (const auto& item : items) written.push_back(write(item));
  return fmt::format("[{}]", fmt::join(written, ","));
}

template <class Number>
std::string or_null(const std::optional<Number>& number) {
  return number ? fmt::to_string(*number) : "null";
}

std::string rule_json(const std::shared_ptr<Rule>& rule) {
  const RuleConfig& config = rule->config();
  std::string json =
      fmt::format(R"({{"match":{},"db":{},"reads_through":{})", json_quoted(config.match.text()),
                  config.db, config.load.has_value());
  for (const auto& [name, value] : rule->figures()) json += fmt::format(R"(,"{}":{})", name, value);
  return json + "}";
}

std::string origin_json(const Origins::value_type& origin) {
  const OriginLoad load = origin.second->load_so_far();
  return fmt::format(R"({{"name":{},"queries":{},"failures":{},"seconds":{}}})",
                     json_quoted(origin.first), load.latency.count, load.failures,
                     load.latency.seconds);
}

std::string node_json(const NodeHealth& node) {
  return fmt::format(
      R"({{"address":{},"shard":{},"is_primary":{},"up":{},"lag_bytes":{},"latency_seconds":{}}})",
      json_quoted(node.address), node.shard, node.is_primary, node.up, or_null(node.lag_bytes),
      node.latency_seconds);
}

}  // namespace

std::string status_json(const Console& console) {
  constexpr std::array kinds{"embedded", "standalone", "sentinel", "cluster"};
  const std::shared_ptr<const Setup> setup = console.setup();
  const Vitals vitals = console.vitals();
  Guard::Rules rules = console.guard().rules();
  std::erase(rules, nullptr);
  return fmt::format(
      R"({{"version":"{}","readiness":"{}","uptime_seconds":{},"clients":{},"resident_bytes":{},)"
      R"("reload_refused":{},"need_restart":{},"backend":{{"kind":"{}","store_bytes":{},)"
      R"("nodes":{}}},"origins":{},"rules":{}}})",
      wire::seawall_version(), describe(console.readiness()),
      std::chrono::duration<double>(vitals.uptime).count(), vitals.clients, vitals.resident_bytes,
      vitals.reloads.last_was_refused, array_of(vitals.reloads.need_restart, json_quoted),
      kinds.at(static_cast<size_t>(setup->config.backend.kind)),
      or_null(vitals.backend.store_bytes), array_of(vitals.backend.nodes, node_json),
      array_of(setup->origins, origin_json), array_of(rules, rule_json));
}

std::string hot_keys_json(const Guard& guard) {
  return array_of(guard.hot_keys(hot_keys_shown), [](const Guard::HotKey& hot) {
    return fmt::format(R"({{"key":{},"db":{},"reads":{}}})", json_quoted(hot.key), hot.db,
                       hot.reads);
  });
}

}  // namespace seawall::proxy
