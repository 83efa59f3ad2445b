#pragma once

#include "backend/config/config.h"
#include "backend/sentinel/directives.h"

namespace seawall::backend::sentinel {

/// What a sentinel is started with.
struct Setup {
  Config config;
  std::vector<GivenDirective> directives;
};

bool is_asked_for(wire::Args command_line);
/// Reads `FILE --sentinel [--directive value ...]`, or `--sentinel FILE`.
Result<Setup> read_setup(wire::Args command_line);

}  // namespace seawall::backend::sentinel
