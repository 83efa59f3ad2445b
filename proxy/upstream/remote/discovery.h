#pragma once

#include "proxy/upstream/remote/probe.h"

namespace seawall::proxy::remote {

/// Where the slot map comes from: all that differs between the kinds of remote backend.
class Discovery {
 public:
  virtual ~Discovery() = default;

  /// Asks whom it needs to. It is called often, and `urgent` while the backend seems to change.
  virtual void poll(bool /*urgent*/) {}
  /// From the answers so far. Only the nodes that it names keep their probes.
  virtual Layout layout() = 0;
};

std::unique_ptr<Discovery> discover_standalone(Shared& shared, Probes& probes);
std::unique_ptr<Discovery> discover_by_sentinels(Shared& shared, Probes& probes,
                                                 wire::EventLoop& loop);
std::unique_ptr<Discovery> discover_cluster(Shared& shared, Probes& probes);

inline Layout one_shard(const Address& primary, Probes& probes) {
  return {.shards = {{primary, probes.at(primary).replicas()}}, .shard_of_slot = {0}};
}

}  // namespace seawall::proxy::remote
