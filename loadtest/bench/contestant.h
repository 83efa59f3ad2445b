#pragma once

#include "loadtest/bench/sides.h"
#include "loadtest/bench/workloads.h"

namespace seawall::loadtest {

struct Figures {
  double cpu_seconds_an_operation;
  double operations_a_second;
  double p99_seconds;                       ///< From writing a batch to its last reply.
  double busy_share;                        ///< How much of its core the server used.
  double backend_cpu_seconds_an_operation;  ///< Behind a proxy; otherwise 0.
};

/// A fresh server of one side, filled with one workload's keys. It throws on a wrong reply.
class Contestant {
 public:
  Contestant(const Side& side, const Workload& workload, const BenchOptions& options);

  Figures measure(size_t pipeline);
  Server& server() { return server_; }
  bool is_proxy() const { return backend_ != nullptr; }
  /// The growth of resident memory since the start, a key, beyond the key and the value.
  double overhead_bytes_a_key() const;

 private:
  void configure(const Command& settings);
  void store_keys();
  std::chrono::nanoseconds backend_cpu_time() const;

  const Workload& workload_;
  const BenchOptions& options_;
  size_t keys_;
  std::unique_ptr<RemoteBackend> backend_;
  Server server_;
  size_t empty_bytes_ = 0;
  size_t senders_ = 0;  ///< Seeds each sender anew, so that no round repeats another's keys.
  std::string script_sha_;
};

}  // namespace seawall::loadtest
