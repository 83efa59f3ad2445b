#pragma once

#include <set>

#include "proxy/upstream/remote/near_cache.h"

namespace seawall::proxy::remote {

class Session;

/// All that one thread has of the remote backend.
struct alignas(64) Worker {
  Worker(Shared& shared, wire::EventLoop& loop, size_t near_cache_bytes);
  ~Worker();

  void tick();

  Lane lane;
  Effects effects;
  /// The gateway's own calls.
  Pipeline own;
  NearCache near_cache;
  /// Those that the backend is known to have.
  std::set<int64_t> databases{0};
  std::list<Session> sessions;
  /// The sessions that need a tick: with subscriptions or tracking, or closed.
  std::set<Session*> tended;
  uint64_t ticks = 0;
  wire::Timer timer;
};

}  // namespace seawall::proxy::remote
