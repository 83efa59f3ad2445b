#pragma once

#include <map>
#include <string>
#include <vector>

#include "loadtest/bench/contestant.h"

namespace seawall::loadtest {

/// Turns measurements into tables, each with its ratios to the first peer and to the floor.
class Report {
 public:
  struct Rounds {
    const Side* side;
    std::vector<Figures> figures;
  };
  struct Overhead {
    const Side* side;
    double bytes_a_key;
  };

  /// `sides` must outlive the report.
  explicit Report(const std::vector<Side>& sides);

  std::string speed_table(const Workload& workload, size_t pipeline,
                          const std::vector<Rounds>& results);
  std::string memory_table(const std::vector<Overhead>& results) const;
  /// The geometric mean and the worst of the command families so far; empty if there were none.
  std::string summary() const;

 private:
  struct Speedup {
    double times;
    std::string_view workload;
  };

  const Side* peer_ = nullptr;
  std::map<std::pair<std::string, size_t>, std::vector<Speedup>> families_;
};

}  // namespace seawall::loadtest
