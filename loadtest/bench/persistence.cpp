#include "loadtest/bench/persistence.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <sstream>

#include "loadtest/bench/contestant.h"
#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

using namespace std::chrono_literals;

constexpr size_t pipeline = 16;
constexpr auto long_patience = 5min;

template <class Measure>
double median_of(size_t rounds, Measure measure) {
  std::vector<double> figures(rounds);
  std::generate(figures.begin(), figures.end(), measure);
  std::sort(figures.begin(), figures.end());
  return figures[rounds / 2];
}

template <class Action>
double seconds_of(Action action) {
  const auto start = Clock::now();
  action();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void command(const Server& server, const Command& words) {
  const Reply reply = server.connect().run(words);
  if (reply.is_error()) throw failure("{}: {}", words[0], reply.text);
}

bool info_has(const Server& server, std::string_view field) {
  return server.connect().run({"INFO"}).text.find(field) != std::string::npos;
}

void await_info(const Server& server, std::string_view field) {
  if (!wait_until([&] { return info_has(server, field); }, long_patience)) {
    throw failure("INFO never says {}", field);
  }
}

/// With its forked children, and with each page that they share counted once.
double kilobytes_of(pid_t pid) {
  const std::string rollup = read_file(fmt::format("/proc/{}/smaps_rollup", pid));
  const size_t label = rollup.find("Pss:");
  double kilobytes = label == std::string::npos ? 0 : std::stod(rollup.substr(label + 4));
  std::istringstream children(read_file(fmt::format("/proc/{0}/task/{0}/children", pid)));
  for (pid_t child = 0; children >> child;) kilobytes += kilobytes_of(child);
  return kilobytes;
}

double growth_during_snapshot(Contestant& contestant) {
  const Server& server = contestant.server();
  const double before = kilobytes_of(server.process().pid());
  command(server, {"BGSAVE"});
  auto sampler = std::async(std::launch::async, [&] {
    double peak = before;
    do {
      peak = std::max(peak, kilobytes_of(server.process().pid()));
      std::this_thread::sleep_for(20ms);
    } while (info_has(server, "rdb_bgsave_in_progress:1"));
    return peak;
  });
  while (sampler.wait_for(0s) != std::future_status::ready) contestant.measure(pipeline);
  return sampler.get() / before;
}

void measure_side(const Side& side, const BenchOptions& options) {
  const Workload::Step set = workloads().front().prepare.front();
  const Workload writes{.name = "writes", .prepare = {set}, .cycle = {set}};
  Contestant contestant(side, writes, options);
  Server& server = contestant.server();
  const auto write_cost = [&] {
    return 1e6 * median_of(options.rounds,
                           [&] { return contestant.measure(pipeline).cpu_seconds_an_operation; });
  };

  const double save =
      median_of(options.rounds, [&] { return seconds_of([&] { command(server, {"SAVE"}); }); });
  const double start = median_of(options.rounds, [&] {
    server.process().stop(SIGKILL);
    return seconds_of([&] {
      server.restart();
      await_info(server, "\nloading:0");
    });
  });
  const double growth = growth_during_snapshot(contestant);

  command(server, {"CONFIG", "SET", "auto-aof-rewrite-percentage", "0", "appendonly", "yes"});
  await_info(server, "aof_rewrite_in_progress:0\r\naof_rewrite_scheduled:0");
  const double everysec = write_cost();
  command(server, {"CONFIG", "SET", "appendfsync", "always"});
  const double always = write_cost();

  command(server, {"CONFIG", "SET", "appendonly", "no", "repl-diskless-sync-delay", "0"});
  const Server replica = side.start({});
  command(replica, {"REPLICAOF", "127.0.0.1", std::to_string(server.port())});
  await_info(replica, "master_link_status:up");
  fmt::print("{:<16}{:>8.2f}{:>12.2f}{:>15.2f}x{:>11.2f}{:>9.2f}{:>10.2f}\n", side.name, save,
             start, growth, everysec, always, write_cost());
}

}  // namespace

void run_persistence_bench(const BenchOptions& options) {
  const std::vector<int> cores = usable_cores();
  const Sides sides = find_stores(options, cores.front());
  pin_to_core(cores.back());
  for (const std::string& side : sides.missing) fmt::print("Not found: {}\n", side);
  fmt::print("{} keys. The last three columns are CPU us a SET at pipeline {}.\n", options.keys,
             pipeline);
  fmt::print("{:<16}{:>8}{:>12}{:>16}{:>11}{:>9}{:>10}\n", "", "SAVE s", "start-up s",
             "BGSAVE memory", "everysec", "always", "replica");
  for (const Side& side : sides.found) measure_side(side, options);
}

}  // namespace seawall::loadtest
