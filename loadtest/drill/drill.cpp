#include "loadtest/drill/drill.h"

#include <algorithm>
#include <iostream>

#include "loadtest/drill/stage.h"
#include "loadtest/harness/failure.h"
#include "loadtest/harness/figures.h"
#include "loadtest/harness/server.h"

namespace seawall::loadtest {
namespace {

constexpr std::string_view row_format = "{:<14}{:<12}{:>7}{:>12}{:>14}{:>11}{:>16}\n";
constexpr std::string_view guarded_prefix = "seawall-drill:";
constexpr std::string_view bare_prefix = "seawall-drill-off:";

Outcome play_on_own_gateway(const Scenario& scenario, bool protect, Shop& shop) {
  const bool asks_origin = protect && scenario.needs_origin();
  std::optional<Server> backend;
  std::string toml;
  if (scenario.event == Scenario::Event::backend_outage) {
    backend = start_redis_like({.command = {sibling_program("seawall-node")}});
    toml +=
        fmt::format("[backend]\nkind = 'standalone'\nnodes = ['127.0.0.1:{}']\ntimeout = '50ms'\n",
                    backend->port());
  }
  if (asks_origin) toml += "[origin.shop]\nurl = '${SHOP}'\n";
  if (protect) toml += fmt::format("[[rule]]\nmatch = 'product:*'\n{}", scenario.protection);
  if (asks_origin)
    toml += fmt::format("origin = 'shop'\nrows = 'SELECT id, body FROM {}'\n", Shop::table);
  const Server gateway = start_gateway(
      {.command = {sibling_program("seawall")}, .environment = {"SHOP=" + shop.url()}}, toml);
  Client client = gateway.connect();
  // A filter that is still loading rejects nothing.
  if (protect && scenario.has_filter() &&
      !wait_until([&] { return figure(client, "filter_builds") > 0; })) {
    throw failure("the filter does not load:\n{}", gateway.process().output());
  }

  Outcome outcome =
      stage(scenario, {gateway.port()}, shop, [&] { backend->process().stop(SIGKILL); });
  if (!asks_origin) return outcome;
  // The gateway's own queries reach the database too.
  outcome.load.queries += figure(client, "origin_queries");
  outcome.load.peak += figure(client, "origin_peak_queries");
  return outcome;
}

void remove_keys(const Endpoint& cache) {
  Client client = cache.connect();
  std::string cursor = "0";
  do {
    const Reply page = client.run({"SCAN", cursor, "MATCH", cache.prefix + "*", "COUNT", "1000"});
    if (page.is_error()) throw failure("SCAN gave {}", page.str());
    cursor = page[0].text;
    std::vector<Command> deletes;
    for (const wire::Value& key : page.items[1].items) deletes.push_back({"DEL", key.text});
    client.pipeline(deletes);
  } while (cursor != "0");
}

/// How often the filter of the drill's rule was built; nothing if it has none.
std::optional<int64_t> filter_builds(Client& client) {
  const auto value_of = [](const wire::Value& map, std::string_view name) -> const wire::Value* {
    for (size_t at = 0; at + 1 < map.items.size(); at += 2) {
      if (map.items[at].text == name) return &map.items[at + 1];
    }
    return nullptr;
  };
  const Reply stats = client.run({"SEAWALL", "STATS"});
  const wire::Value* rules = value_of(stats, "rules");
  if (!rules) throw failure("SEAWALL STATS gave {}", stats.str());
  for (const wire::Value& rule : rules->items) {
    if (value_of(rule, "match")->text != fmt::format("{}*", guarded_prefix)) continue;
    const wire::Value* builds = value_of(rule, "filter_builds");
    return builds ? std::optional(builds->integer) : std::nullopt;
  }
  throw failure(R"(the gateway needs a rule with match = "{}*")", guarded_prefix);
}

Outcome play_on_given_gateway(const Scenario& scenario, bool protect, Shop& shop,
                              const DrillOptions& options) {
  const Endpoint cache{options.gateway, std::string(protect ? guarded_prefix : bare_prefix),
                       options.password};
  Client client = cache.connect();
  if (const auto builds = filter_builds(client); builds && protect) {
    client.run({"SEAWALL", "REBUILD", cache.prefix + "*"});
    if (!wait_until([&] { return filter_builds(client) > builds; })) {
      throw failure("the gateway's filter does not load; see its log");
    }
  }
  const size_t earlier_queries = figure(client, "origin_queries");
  Outcome outcome;
  try {
    outcome = stage(scenario, cache, shop);
  } catch (const std::exception&) {
    remove_keys(cache);
    throw;
  }
  remove_keys(cache);
  if (protect) outcome.load.queries += figure(client, "origin_queries") - earlier_queries;
  return outcome;
}

std::vector<Scenario> chosen_scenarios(const DrillOptions& options) {
  std::vector<Scenario> chosen;
  for (const Scenario& scenario : scenarios()) {
    const auto& only = options.only;
    if (!only.empty() && std::find(only.begin(), only.end(), scenario.name) == only.end()) continue;
    if (options.gateway != 0 && scenario.is_outage()) {
      std::cout << fmt::format("{:<14}left out: it needs a gateway of its own\n", scenario.name);
      continue;
    }
    std::cout << fmt::format("{:<14}{}; a query takes {} ms\n", scenario.name, scenario.story,
                             scenario.query_time.count());
    chosen.push_back(scenario);
  }
  return chosen;
}

}  // namespace

void run_drill(const DrillOptions& options) {
  end_stages_on_signal();
  std::cout << fmt::format(
      "A cache-aside application reads through Seawall from a shop that runs {} queries at a\n"
      "time. All of the drill takes under a minute.\n\n",
      Shop::capacity);
  const std::vector<Scenario> chosen = chosen_scenarios(options);
  std::cout << '\n'
            << fmt::format(row_format, "failure", "protection", "reads", "DB queries",
                           "peak at once", "bad reads", "readers' p99")
            << std::flush;
  for (const Scenario& scenario : chosen) {
    for (const bool protect : {false, true}) {
      Shop shop(scenario.query_time, options.database);
      shop.stock();
      const Outcome outcome = options.gateway == 0
                                  ? play_on_own_gateway(scenario, protect, shop)
                                  : play_on_given_gateway(scenario, protect, shop, options);
      std::cout << fmt::format(row_format, scenario.name, protect ? "on" : "off", outcome.reads,
                               outcome.load.queries, outcome.load.peak, outcome.bad_reads,
                               fmt::format("{:.1f} ms", outcome.p99_seconds * 1e3))
                << std::flush;
    }
  }
}

}  // namespace seawall::loadtest
