#include "loadtest/bench/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "loadtest/statistics.h"

namespace seawall::loadtest {
namespace {

double median(const Report::Rounds& rounds, double Figures::*figure) {
  std::vector<double> values;
  values.reserve(rounds.figures.size());
  for (const Figures& figures : rounds.figures) values.push_back(figures.*figure);
  return quantile(std::move(values), 0.5);
}

double cpu(const Report::Rounds& rounds) {
  return median(rounds, &Figures::cpu_seconds_an_operation);
}

double cpu_with_backend(const Report::Rounds& rounds) {
  return cpu(rounds) + median(rounds, &Figures::backend_cpu_seconds_an_operation);
}

}  // namespace

Report::Report(const std::vector<Side>& sides) {
  for (const Side& side : sides) {
    if (!peer_ && side.role == Side::Role::peer) peer_ = &side;
  }
}

std::string Report::speed_table(const Workload& workload, size_t pipeline,
                                const std::vector<Rounds>& results) {
  const Rounds* peer = nullptr;
  const Rounds* floor = nullptr;
  bool proxies = false;
  for (const Rounds& rounds : results) {
    proxies |= cpu_with_backend(rounds) > cpu(rounds);
    if (rounds.side == peer_) peer = &rounds;
    if (rounds.side->role == Side::Role::floor) floor = &rounds;
  }

  std::string table = fmt::format("\n{:<27}{:>10}{:>12}{:>9}{:>6}",
                                  fmt::format("{}, pipeline {}", workload.name, pipeline),
                                  "CPU us/op", "ops/s", "p99 ms", "busy");
  if (peer) table += fmt::format("{:>19}", "vs " + peer_->name);
  if (floor) table += fmt::format("{:>12}", "over floor");
  if (proxies) table += fmt::format("{:>14}{:>8}", "with backend", peer ? "vs" : "");
  for (const Rounds& rounds : results) {
    table += fmt::format("\n  {:<25}{:>10.3f}{:>12.0f}{:>9.2f}{:>5.0f}%", rounds.side->name,
                         cpu(rounds) * 1e6, median(rounds, &Figures::operations_a_second),
                         median(rounds, &Figures::p99_seconds) * 1e3,
                         median(rounds, &Figures::busy_share) * 100);
    if (peer) {
      const double times = cpu(*peer) / cpu(rounds);
      table += fmt::format("{:>18.2f}x", times);
      if (!is_headline(workload) && &rounds != peer) {
        families_[{rounds.side->name, pipeline}].push_back({times, workload.name});
      }
    }
    if (floor) table += fmt::format("{:>+11.0f}%", (cpu(rounds) / cpu(*floor) - 1) * 100);
    if (proxies) table += fmt::format("{:>14.3f}", cpu_with_backend(rounds) * 1e6);
    if (proxies && peer) {
      table += fmt::format("{:>7.2f}x", cpu_with_backend(*peer) / cpu_with_backend(rounds));
    }
  }
  return table + "\n";
}

std::string Report::memory_table(const std::vector<Overhead>& results) const {
  if (results.empty()) return {};
  const auto peer = std::find_if(results.begin(), results.end(),
                                 [&](const Overhead& result) { return result.side == peer_; });
  std::string table = "\nresident bytes a key, beyond key and value\n";
  for (const Overhead& result : results) {
    table += fmt::format("  {:<25}{:>10.1f}", result.side->name, result.bytes_a_key);
    if (peer != results.end()) {
      table += fmt::format("{:>8.2f} of {}'s", result.bytes_a_key / peer->bytes_a_key, peer_->name);
    }
    table += "\n";
  }
  return table;
}

std::string Report::summary() const {
  if (families_.empty()) return {};
  std::string table = fmt::format("\ncommand families vs {}\n", peer_->name);
  for (const auto& [run, speedups] : families_) {
    std::vector<double> times;
    for (const Speedup& speedup : speedups) times.push_back(speedup.times);
    const Speedup& worst = speedups[std::min_element(times.begin(), times.end()) - times.begin()];
    table += fmt::format(
        "  {:<14}pipeline {:<4} geometric mean of {}: {:.2f}x, worst: {} {:.2f}x\n", run.first,
        run.second, times.size(), geometric_mean(times), worst.workload, worst.times);
  }
  return table;
}

}  // namespace seawall::loadtest
