#include <CLI/CLI.hpp>
#include <iostream>

#include "loadtest/bench/bench.h"
#include "loadtest/bench/failover.h"
#include "loadtest/bench/floor.h"
#include "loadtest/bench/persistence.h"
#include "loadtest/bench/protection.h"
#include "loadtest/bench/replay.h"
#include "loadtest/bench/requests.h"
#include "loadtest/bench/tail.h"
#include "loadtest/bench/threads.h"
#include "loadtest/drill/drill.h"
#include "loadtest/drill/scenarios.h"
#include "loadtest/soak/soak.h"
#include "wire/version.h"

namespace {

using namespace seawall::loadtest;

void add_peers(CLI::App& app, BenchOptions& options) {
  app.add_option("--valkey", options.valkey, "One or more valkey-server programs");
  app.add_option("--redis", options.redis, "One or more redis-server programs");
}

CLI::App* add_bench(CLI::App& app, BenchOptions& options) {
  std::vector<std::string> names = {"all"};
  for (const Workload& workload : workloads()) names.emplace_back(workload.name);

  CLI::App* bench = app.add_subcommand("bench", "Time the gateway beside its peers");
  bench->option_defaults()->always_capture_default()->delimiter(',');
  bench->add_option("--sides", options.sides, "The servers to compare")
      ->check(CLI::IsMember({"gateway", "node", "valkey", "redis", "floor", "remote", "near-cache",
                             "predixy", "twemproxy"}));
  bench->add_option("--workloads", options.workloads, "What to send")->check(CLI::IsMember(names));
  bench->add_option("--pipelines", options.pipelines, "Requests a batch")
      ->check(CLI::Range(1, 4096));
  bench->add_option("--keys", options.keys, "Keys stored beforehand")
      ->check(CLI::Range(size_t{1}, max_keys));
  bench->add_option("--connections", options.connections, "Connections that send")
      ->check(CLI::Range(1, 10'000));
  bench->add_option("--seconds", options.seconds, "The length of a round")
      ->check(CLI::Range(0.01, 600.0));
  bench->add_option("--rounds", options.rounds, "Rounds to take the median of")
      ->check(CLI::Range(1, 99));
  add_peers(*bench, options);
  bench->add_option("--predixy", options.predixy, "The predixy program");
  bench->add_option("--twemproxy", options.twemproxy, "The nutcracker program");
  bench->add_flag("--cluster", options.cluster, "Put three shards behind the proxies");
  return bench;
}

CLI::App* add_drill(CLI::App& app, DrillOptions& options) {
  std::vector<std::string> names;
  for (const Scenario& scenario : scenarios()) names.emplace_back(scenario.name);

  CLI::App* drill = app.add_subcommand("drill", "Stage cache failures, with protection off and on");
  drill->add_option("--gateway", options.gateway, "The port of your own gateway on 127.0.0.1");
  drill->add_option("--password", options.password, "Its password")->envname("SEAWALL_PASSWORD");
  drill->add_option("--database", options.database, "A postgresql:// or mysql:// URL");
  drill->add_option("--only", options.only, "The failures to stage")
      ->delimiter(',')
      ->check(CLI::IsMember(names));
  return drill;
}

CLI::App* add_replay(CLI::App& app, ReplayOptions& options, BenchOptions& peers) {
  CLI::App* replay = app.add_subcommand("replay", "Count a full cache's misses on a trace");
  replay->option_defaults()->always_capture_default()->delimiter(',');
  replay->add_option("trace", options.trace, "Big-endian 32-bit keys")->required();
  replay->add_option("--room", options.room, "Memory for keys")->transform(CLI::AsSizeValue(false));
  replay->add_option("--value-bytes", options.value_bytes, "The size of each value");
  add_peers(*replay, peers);
  return replay;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Load tests for Seawall.", "seawall-load");
  app.set_version_flag("--version",
                       "seawall-load " + std::string(seawall::wire::seawall_version()));
  app.require_subcommand(1);
  DrillOptions drill_options;
  const CLI::App* drill = add_drill(app, drill_options);
  BenchOptions options;
  CLI::App* bench = add_bench(app, options);
  bool protection = false;
  bench->add_flag("--protection", protection,
                  "Instead, measure a filter over --keys ids (10 million), and absent keys");
  bool persistence = false;
  bench->add_flag("--persistence", persistence,
                  "Instead, measure snapshots, the append-only file and a replica");
  bool threads = false;
  bench->add_flag("--threads", threads, "Instead, compare thread counts, with the load in-process");
  bool tail = false;
  bench->add_flag("--tail", tail, "Instead, measure p99.9 at a fixed rate beside background work");
  bool failover = false;
  CLI::Option* failover_flag = bench->add_flag(
      "--failover", failover, "Instead, kill a primary behind the gateway and time the failover");
  FailoverOptions failover_options;
  bench->add_option("--shapes", failover_options.shapes, "What replaces the primary")
      ->check(CLI::IsMember({"sentinel", "cluster"}))
      ->needs(failover_flag);
  bench->add_flag("--freeze", failover_options.freeze, "Stop the primary with SIGSTOP, not SIGKILL")
      ->needs(failover_flag);
  ReplayOptions replay_options;
  const CLI::App* replay = add_replay(app, replay_options, options);
  double minutes = 20;
  CLI::App* soak = app.add_subcommand("soak", "Keep a mixed load on a cluster while things fail");
  soak->add_option("--minutes", minutes, "How long")
      ->capture_default_str()
      ->check(CLI::Range(1.0, 10'000.0));
  uint16_t port = 0;
  app.add_subcommand("floor", "Serve canned replies, as the bench's floor")
      ->add_option("port", port, "A port on 127.0.0.1")
      ->required();
  CLI11_PARSE(app, argc, argv);

  try {
    if (protection) {
      run_protection_bench(bench->count("--keys") > 0 ? options.keys : 10'000'000);
    } else if (failover) {
      run_failover_bench(options, failover_options);
    } else if (persistence) {
      run_persistence_bench(options);
    } else if (threads) {
      run_threads_bench(options);
    } else if (tail) {
      run_tail_bench(options);
    } else if (bench->parsed()) {
      return run_bench(options) ? 0 : 1;
    } else if (replay->parsed()) {
      run_replay(replay_options, options);
    } else if (soak->parsed()) {
      return run_soak(minutes) ? 0 : 1;
    } else if (drill->parsed()) {
      run_drill(drill_options);
    } else {
      serve_floor(port);
    }
  } catch (const std::exception& error) {
    std::cerr << "seawall-load: " << error.what() << "\n";
    return 1;
  }
}
