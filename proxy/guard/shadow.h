#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "proxy/config/config.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"
#include "proxy/guard/stripes.h"

namespace seawall::proxy {

/// Works out, from the misses and stores of a rule in shadow mode, which misses the rule would have
/// answered without a load.
///
/// A key's first miss would have got the lease. Those that follow would have waited, but that saves
/// their loads only if the fill comes within `max_wait`, so they are counted when it does. The
/// table has a fixed size, and a key that loses its place is undercounted. Thread-safe.
class Shadow {
 public:
  Shadow(const RuleConfig& config, const Executor& clock) : config_(config), clock_(clock) {}

  /// True if the rule would have known by now that the key has no row.
  bool on_miss(KeyDigest key);
  void on_store(KeyDigest key);
  uint64_t coalesced() const { return coalesced_; }

 private:
  static constexpr size_t places = 16'384;

  struct Lease {
    /// Read without the lock, so that most stores need none.
    std::atomic<KeyDigest> key = 0;
    Time granted;
    uint64_t waiters = 0;
  };

  const RuleConfig& config_;
  const Executor& clock_;
  std::vector<Lease> leases_{places};
  /// By key.
  Stripes<std::mutex, 16> locks_;
  std::atomic<uint64_t> coalesced_ = 0;
};

}  // namespace seawall::proxy
