#pragma once

#include "loadtest/harness/postgres.h"
#include "loadtest/harness/remote_backend.h"

namespace seawall::loadtest {

/// What the soak runs on, and the faults that befall it: a gateway, three primaries with a replica
/// each, and PostgreSQL. Each fault has been undone when its call returns.
class Site {
 public:
  struct Member {
    std::string name;
    const Server& server;
  };

  Site();

  const Server& gateway() const { return gateway_; }
  /// The processes that are never killed, and so show what builds up: the gateway and one shard.
  std::vector<Member> survivors();
  /// Causes the fault that is due in this round, and names it.
  std::string_view disturb(size_t round);

 private:
  std::string set_up();
  void reload();

  Postgres database_;
  RemoteBackend cluster_;
  Server gateway_;
};

}  // namespace seawall::loadtest
