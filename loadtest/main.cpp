#include <CLI/CLI.hpp>
#include <iostream>

#include "loadtest/bench/bench.h"
#include "loadtest/bench/floor.h"
#include "loadtest/bench/requests.h"
#include "loadtest/drill/drill.h"

namespace {

using namespace seawall::loadtest;

CLI::App* add_bench(CLI::App& app, BenchOptions& options) {
  std::vector<std::string> names = {"all"};
  for (const Workload& workload : workloads()) names.emplace_back(workload.name);

  CLI::App* bench = app.add_subcommand("bench", "Time the gateway beside its peers");
  bench->option_defaults()->always_capture_default()->delimiter(',');
  bench->add_option("--sides", options.sides, "The servers to compare")
      ->check(CLI::IsMember(options.sides));
  bench->add_option("--workloads", options.workloads, "What to send")->check(CLI::IsMember(names));
  bench->add_option("--pipelines", options.pipelines, "Requests a batch")
      ->check(CLI::Range(1, 4096));
  bench->add_option("--keys", options.keys, "Keys stored beforehand")
      ->check(CLI::Range(size_t{1}, max_keys));
  bench->add_option("--connections", options.connections, "Connections that send")
      ->check(CLI::Range(1, 1000));
  bench->add_option("--seconds", options.seconds, "The length of a round")
      ->check(CLI::Range(0.01, 600.0));
  bench->add_option("--rounds", options.rounds, "Rounds to take the median of")
      ->check(CLI::Range(1, 99));
  bench->add_option("--valkey", options.valkey, "One or more valkey-server programs");
  bench->add_option("--redis", options.redis, "One or more redis-server programs");
  return bench;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Load tests for Seawall.", "seawall-load");
  app.require_subcommand(1);
  const CLI::App* drill = app.add_subcommand(
      "drill", "Stage penetration, breakdown and avalanche, with protection off and on");
  BenchOptions options;
  const CLI::App* bench = add_bench(app, options);
  uint16_t port = 0;
  app.add_subcommand("floor", "Serve canned replies, as the bench's floor")
      ->add_option("port", port, "A port on 127.0.0.1")
      ->required();
  CLI11_PARSE(app, argc, argv);

  try {
    if (bench->parsed()) return run_bench(options) ? 0 : 1;
    if (!drill->parsed()) serve_floor(port);
    run_drill();
  } catch (const std::exception& error) {
    std::cerr << "seawall-load: " << error.what() << "\n";
    return 1;
  }
}
