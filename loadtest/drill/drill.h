#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace seawall::loadtest {

struct DrillOptions {
  /// The port of a running gateway on 127.0.0.1; with 0, the one beside this program is started.
  uint16_t gateway = 0;
  std::string password;
  /// A URL; if empty, a temporary SQLite file.
  std::string database;
  /// Names of scenarios; if empty, all.
  std::vector<std::string> only;
};

/// Stages each scenario with protection off and then on, and prints what reached the database.
void run_drill(const DrillOptions& options);

}  // namespace seawall::loadtest
