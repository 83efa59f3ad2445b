#pragma once

#include <list>
#include <mutex>

#include "proxy/upstream/remote/catalogue.h"
#include "proxy/upstream/remote/discovery.h"

namespace seawall::proxy::remote {

/// Watches the backend from one loop: its topology, its commands, how far its replicas have come,
/// and the writes that a near cache must hear of.
class Monitor {
 public:
  using Publish = std::function<void(const std::shared_ptr<const Topology>&)>;

  /// `publish` is called on `loop` with each new topology.
  Monitor(Shared& shared, wire::EventLoop& loop, Publish publish);

  /// While the loops are paused, after the rules have changed.
  void follow_rules();
  /// From any thread. Null until the backend has told its commands; valid as long as the Monitor.
  const Catalogue* catalogue() const { return catalogue_; }
  /// From any thread.
  BackendHealth health() const;

 private:
  void tick();
  void follow_layout();
  void follow_shards();
  void learn_commands();
  void note_health();
  Topology resolve(const Layout& layout);

  Shared& shared_;
  wire::EventLoop& loop_;
  Publish publish_;
  Probes probes_;
  std::unique_ptr<Discovery> discovery_;
  Layout layout_;
  std::vector<std::string> tracked_prefixes_;
  std::list<Catalogue> catalogues_;
  std::atomic<const Catalogue*> catalogue_ = nullptr;
  uint64_t ticks_ = 0;
  wire::Clock::time_point urgent_until_;
  wire::Clock::time_point next_lesson_;
  mutable std::mutex health_mutex_;
  BackendHealth health_;
  wire::Timer timer_;
};

}  // namespace seawall::proxy::remote
