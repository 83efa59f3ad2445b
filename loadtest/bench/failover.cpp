#include "loadtest/bench/failover.h"

#include <fmt/core.h>

#include <algorithm>

#include "loadtest/bench/sides.h"
#include "loadtest/harness/failover_load.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr int sentinels = 3;
/// Lets the gateway meet all sentinels and nodes, as one that has been running would have.
constexpr auto settling_time = 1s;

FailoverOutcome run_round(const Side& side, bool is_cluster, int signal) {
  using enum RemoteBackend::Shape;
  RemoteBackend backend(is_cluster ? cluster : sentinel, is_cluster ? 1 : 2, {{side.program}},
                        sentinels);
  const Server gateway =
      start_gateway({{sibling_program("seawall")}}, backend.toml() + "timeout = '3s'\n");
  std::this_thread::sleep_for(settling_time);
  return fail_over_under_load(backend, gateway, signal);
}

void measure(const Side& side, const std::string& shape, size_t rounds, int signal) {
  std::vector<double> seconds;
  FailoverOutcome total;
  while (seconds.size() < rounds) {
    const FailoverOutcome round = run_round(side, shape == "cluster", signal);
    seconds.push_back(round.without_writes.count());
    total.failed_reads += round.failed_reads;
    total.failed_writes += round.failed_writes;
    total.doubled += round.doubled;
    total.lost += round.lost;
  }
  std::sort(seconds.begin(), seconds.end());
  fmt::print("{:<10}{:<16}{:>9.2f}{:>9.2f}{:>14}{:>15}{:>9}{:>6}\n", shape, side.name,
             seconds[rounds / 2], seconds.back(), total.failed_reads, total.failed_writes,
             total.doubled, total.lost);
  std::fflush(stdout);
}

}  // namespace

void run_failover_bench(const BenchOptions& options, const FailoverOptions& failover) {
  const Sides sides = find_stores(options, usable_cores().front());
  for (const std::string& side : sides.missing) fmt::print("Not found: {}\n", side);
  fmt::print(
      "Seconds from {} of a primary until writes succeed, and counts over {} rounds.\n"
      "The failure timeout is 1 s, and the gateway's is 3 s.\n",
      failover.freeze ? "SIGSTOP" : "SIGKILL", options.rounds);
  fmt::print("{:<26}{:>9}{:>9}{:>14}{:>15}{:>9}{:>6}\n", "", "median", "worst", "failed reads",
             "failed writes", "doubled", "lost");
  for (const std::string& shape : failover.shapes) {
    for (const Side& side : sides.found) {
      measure(side, shape, options.rounds, failover.freeze ? SIGSTOP : SIGKILL);
    }
  }
}

}  // namespace seawall::loadtest
