#pragma once

#include "proxy/config/config.h"
#include "proxy/guard/cache.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// How long a value may live if it could be older than a delete. Timers run a little late, and the
/// promise is 100 ms.
inline constexpr Millis doubtful_ttl{90};

/// One rule's leases and unmatched nils, kept in the backend for all gateways to see.
///
/// Each key that missed has a record in its own cluster slot, which expires after `lease_ttl`. One
/// script a step reads and changes it, by the backend's clock. Calls are made on an event loop.
class SharedLeases {
 public:
  /// How often a reader asks again for a lease that another gateway holds.
  static constexpr Duration poll_interval = std::chrono::milliseconds(20);

  enum class Claim : uint8_t { granted, held_elsewhere, filled };
  struct Wish {
    std::string key;
    /// The nil is given in any case, and only has to be recorded.
    bool insists = false;
  };
  enum class Match : uint8_t { no_record, fresh, doubtful, unknown };

  SharedLeases(const RuleConfig& config, Cache& cache)
      : config_(config), cache_(cache), trouble_(config.match.text(), "sharing leases") {}

  /// If the backend fails, every wish is granted.
  void claim(std::span<const Wish> wishes, Duration overdue_after,
             std::function<void(const std::vector<Claim>&)> done);
  /// Ends the key's lease and strikes off a nil. A doubtful value gets `doubtful_ttl`.
  void add_store(const std::string& key, std::function<void(Match)> done);
  /// `on_race` is called if a store may have slipped in between the delete and this call.
  void add_delete(const std::string& key, Task on_race);

  static std::string record_of(std::string_view key);

 private:
  /// Nothing if the script failed.
  std::optional<int64_t> number_in(const wire::Value& reply);

  const RuleConfig& config_;
  Cache& cache_;
  TroubleLog trouble_;
};

}  // namespace seawall::proxy
