#pragma once

#include "loadtest/harness/remote_backend.h"

namespace seawall::loadtest {

/// What clients of a gateway have seen while a primary was replaced.
struct FailoverOutcome {
  /// From the signal until the last writer had a write confirmed again.
  std::chrono::duration<double> without_writes{};
  size_t reads = 0;
  size_t failed_reads = 0;
  size_t writes = 0;
  size_t failed_writes = 0;
  /// Writes that the data holds more than once.
  size_t doubled = 0;
  /// Confirmed writes that it lacks, which asynchronous replication allows.
  size_t lost = 0;
};

/// Reads and writes keys of the backend's first primary through `gateway`, sends that primary
/// `signal`, and goes on until all readers and writers are served again. Every write appends a
/// number of its own to a list, so the lists tell how often each was applied.
FailoverOutcome fail_over_under_load(RemoteBackend& backend, const Server& gateway, int signal);

}  // namespace seawall::loadtest
