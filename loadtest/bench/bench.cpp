#include "loadtest/bench/bench.h"

#include <algorithm>
#include <iostream>
#include <list>

#include "loadtest/bench/report.h"
#include "loadtest/harness/failure.h"
#include "wire/process.h"

namespace seawall::loadtest {
namespace {

bool takes_part(const Side& side, const Workload& workload) {
  if (side.role == Side::Role::floor) return is_headline(workload);
  return side.speaks_tls || !workload.with_tls;
}

/// One workload on all sides. A side that fails is named and left out, and the others go on.
class Contest {
 public:
  Contest(const Workload& workload, const std::vector<Side>& sides, const BenchOptions& options)
      : workload_(workload), options_(options) {
    for (const Side& side : sides) {
      if (takes_part(side, workload)) entries_.push_back({&side});
    }
    for_each_entry([&](Entry& entry) { entry.contestant.emplace(*entry.side, workload, options); });
  }

  std::vector<Report::Rounds> time(size_t pipeline) {
    // Taking turns spreads a change in the machine's speed over all sides.
    for (size_t round = 0; round < options_.rounds; ++round) {
      for_each_entry(
          [&](Entry& entry) { entry.figures.push_back(entry.contestant->measure(pipeline)); });
    }
    std::vector<Report::Rounds> results;
    for (Entry& entry : entries_) results.push_back({entry.side, std::exchange(entry.figures, {})});
    return results;
  }

  std::vector<Report::Overhead> weigh() const {
    std::vector<Report::Overhead> results;
    for (const Entry& entry : entries_) {
      if (entry.side->role == Side::Role::floor || entry.contestant->is_proxy()) continue;
      results.push_back({entry.side, entry.contestant->overhead_bytes_a_key()});
    }
    return results;
  }

  bool all_passed() const { return all_passed_; }

 private:
  struct Entry {
    const Side* side;
    std::optional<Contestant> contestant;
    std::vector<Figures> figures;
  };

  template <class Action>
  void for_each_entry(Action action) {
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      try {
        action(*entry);
        ++entry;
      } catch (const std::runtime_error& error) {
        std::cout << fmt::format("\n{} failed {}: {}\n", entry->side->name, workload_.name,
                                 error.what());
        entry = entries_.erase(entry);
        all_passed_ = false;
      }
    }
  }

  const Workload& workload_;
  const BenchOptions& options_;
  std::list<Entry> entries_;
  bool all_passed_ = true;
};

bool is_chosen(const Workload& workload, const BenchOptions& options) {
  return std::any_of(
      options.workloads.begin(), options.workloads.end(),
      [&](const std::string& name) { return name == "all" || name == workload.name; });
}

}  // namespace

bool run_bench(const BenchOptions& options) {
  const std::vector<int> cores = usable_cores();
  const Sides sides = find_sides(options, cores.front());
  pin_to_core(cores.back());
  wire::raise_descriptor_limit();

  for (const std::string& side : sides.missing) std::cout << "Not found: " << side << "\n";
  if (sides.found.empty()) throw failure("there is no side to time");
  if (cores.size() == 1) std::cout << "With one core, only CPU us/op means anything.\n";
  std::cout << fmt::format(
      "Servers on core {}, load on core {}; {} connections, {} keys; median of {} x {} s.\n"
      "\"vs\" is the peer's CPU an operation over the side's: 2.00x is twice as fast.\n",
      cores.front(), cores.back(), options.connections, options.keys, options.rounds,
      options.seconds);

  Report report(sides.found);
  bool all_passed = true;
  for (const Workload& workload : workloads()) {
    if (!is_chosen(workload, options)) continue;
    Contest contest(workload, sides.found, options);
    for (const size_t pipeline : options.pipelines) {
      std::cout << report.speed_table(workload, pipeline, contest.time(pipeline)) << std::flush;
    }
    if (is_headline(workload)) std::cout << report.memory_table(contest.weigh());
    all_passed &= contest.all_passed();
  }
  std::cout << report.summary();
  return all_passed;
}

}  // namespace seawall::loadtest
