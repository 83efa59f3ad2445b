#pragma once

#include <string>

#include "loadtest/bench/options.h"

namespace seawall::loadtest {

struct ReplayOptions {
  /// One big-endian 32-bit key a request.
  std::string trace;
  /// What `maxmemory` allows beyond the empty server, in bytes.
  size_t room = size_t{4} << 20;
  size_t value_bytes = 1000;
};

/// Plays a trace as a cache-aside application against a full cache, on the node and on the peers of
/// `sides`, and prints each one's misses and the growth of its resident memory.
void run_replay(const ReplayOptions& options, BenchOptions sides);

}  // namespace seawall::loadtest
