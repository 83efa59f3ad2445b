#include <fmt/format.h>

#include <numeric>

#include "tests/backend/cluster/simulated_cluster.h"

/// Prints how soon a simulated cluster of 100 nodes converges, and what its gossip costs.
namespace seawall::backend::cluster {
namespace {

constexpr size_t primaries = 50;
constexpr size_t cut_off = 20;
constexpr Time node_timeout = 15'000;
constexpr Time patience = 120'000;

void print_gossip(SimulatedCluster& cluster) {
  constexpr Time span = 2 * node_timeout;
  cluster.run_for(node_timeout);
  cluster.messages = 0;
  cluster.bytes = 0;
  cluster.run_for(span);
  const double node_seconds = cluster.size() * span / 1000.0;
  fmt::print("a node sends {:.1f} messages and {:.0f} bytes a second\n",
             cluster.messages / node_seconds, *cluster.bytes / node_seconds);
  cluster.bytes.reset();
}

bool run() {
  SimulatedCluster cluster(1, primaries, 1, node_timeout);
  const auto timed = [&](std::string_view what, const std::function<bool()>& step) {
    const Time start = cluster.network.now();
    const bool done = step() && cluster.violation.empty();
    fmt::print("{}: {} ms{}{}\n", what, cluster.network.now() - start, done ? "" : ", and failed. ",
               cluster.violation);
    return done;
  };
  const auto agree = [&] { return cluster.run_until([&] { return cluster.agrees(); }, patience); };
  const auto crash = [&] {
    cluster.crash(0);
    return cluster.run_until([&] { return cluster.takes_writes(primaries); }, patience) && agree();
  };
  const auto restart = [&] {
    cluster.restart(0);
    return agree();
  };
  const auto partition = [&] {
    std::vector<size_t> side(cut_off);
    std::iota(side.begin(), side.end(), 1);
    cluster.network.partition(side);
    return cluster.run_until([&] { return cluster.winners.size() == 1 + cut_off; }, patience);
  };
  const auto heal = [&] {
    cluster.network.heal();
    return agree();
  };

  if (!timed("forming", [&] { return cluster.form(); })) return false;
  print_gossip(cluster);
  return timed("replacing a primary", crash) && timed("taking it back", restart) &&
         timed("replacing those that are cut off", partition) && timed("healing", heal);
}

}  // namespace
}  // namespace seawall::backend::cluster

int main() { return seawall::backend::cluster::run() ? 0 : 1; }
