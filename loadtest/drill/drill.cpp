#include "loadtest/drill/drill.h"

#include <iostream>

#include "loadtest/drill/stage.h"
#include "loadtest/harness/failure.h"
#include "loadtest/harness/server.h"

namespace seawall::loadtest {
namespace {

constexpr std::string_view row_format = "{:<13}{:<12}{:>7}{:>12}{:>14}{:>16}\n";

size_t info_field(const Server& gateway, std::string_view name) {
  const std::string info = gateway.connect().run({"INFO", "everything"}).text;
  const std::string label = fmt::format("\n{}:", name);
  const size_t start = info.find(label);
  if (start == std::string::npos) throw failure("the gateway's INFO has no {}", name);
  return std::stoull(info.substr(start + label.size()));
}

/// A filter that is still loading rejects nothing.
void wait_for_filter(const Server& gateway) {
  Client client = gateway.connect();
  size_t absent_id = Shop::products;
  const auto rejects = [&] {
    return !client.run({"GET", fmt::format("product:{}", ++absent_id)}).is_null();
  };
  if (!wait_until(rejects))
    throw failure("the filter does not load:\n{}", gateway.process().output());
}

Outcome play(const Scenario& scenario, bool protect) {
  Shop shop(scenario.query_time);
  const bool filters = protect && scenario.protection.find("filter") != std::string_view::npos;
  std::string toml;
  if (filters) toml += "[origin.shop]\nurl = 'sqlite:${SHOP}'\n";
  if (protect) toml += fmt::format("[[rule]]\nmatch = 'product:*'\n{}", scenario.protection);
  const Server gateway = start_gateway(
      {.command = {sibling_program("seawall")}, .environment = {"SHOP=" + shop.file().string()}},
      toml);
  if (!filters) return stage(scenario, gateway.port(), shop);

  // The gateway's own queries reach the database too.
  wait_for_filter(gateway);
  Outcome outcome = stage(scenario, gateway.port(), shop);
  outcome.load.queries += info_field(gateway, "origin_queries");
  outcome.load.peak += info_field(gateway, "origin_peak_queries");
  return outcome;
}

}  // namespace

void run_drill() {
  std::cout << fmt::format(
      "A cache-aside application reads through Seawall from a SQLite shop that runs {} queries\n"
      "at a time. This takes about half a minute.\n\n",
      Shop::capacity);
  for (const Scenario& scenario : scenarios()) {
    std::cout << fmt::format("{:<13}{}; a query takes {} ms\n", scenario.name, scenario.story,
                             scenario.query_time.count());
  }
  std::cout << '\n'
            << fmt::format(row_format, "failure", "protection", "reads", "DB queries",
                           "peak at once", "readers' p99")
            << std::flush;
  for (const Scenario& scenario : scenarios()) {
    for (const bool protect : {false, true}) {
      const Outcome outcome = play(scenario, protect);
      std::cout << fmt::format(row_format, scenario.name, protect ? "on" : "off", outcome.reads,
                               outcome.load.queries, outcome.load.peak,
                               fmt::format("{:.1f} ms", outcome.p99_seconds * 1e3))
                << std::flush;
    }
  }
}

}  // namespace seawall::loadtest
