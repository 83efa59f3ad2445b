#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/replication/feed.h"

namespace seawall::backend {

/// The replicas of this server, and the clients that WAIT for them. Any thread may use it.
class Replicas {
 public:
  using Feeds = std::vector<std::shared_ptr<Feed>>;

  void add(std::shared_ptr<Feed> feed);
  /// Those that are connected.
  Feeds all();
  void disconnect_all();
  void wake_all();

  void acknowledge(const wire::Client& replica, uint64_t offset);
  size_t count_reached(uint64_t offset) const;
  size_t count_heard_within(wire::Clock::duration lag) const;

  /// On the client's thread. Answers and resumes it when `wanted` replicas have reached `offset`,
  /// or after `timeout` unless that is zero.
  void await(wire::Client& client, uint64_t offset, int64_t wanted,
             std::chrono::milliseconds timeout);
  /// Ends every such wait with `error`.
  void fail_waits(std::string_view error);

 private:
  struct Wait {
    std::shared_ptr<wire::Client> client;
    uint64_t offset;
    int64_t wanted;
    std::unique_ptr<wire::Timer> timer;
  };

  size_t reached(uint64_t offset) const;
  /// Ends the waits that are met, those whose clients are gone, and those that `is_over` picks.
  template <class Test>
  void end_waits(Test is_over, std::string_view error = {});

  mutable std::mutex mutex_;
  Feeds feeds_;
  std::list<Wait> waits_;
};

}  // namespace seawall::backend
