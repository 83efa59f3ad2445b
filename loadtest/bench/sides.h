#pragma once

#include <functional>
#include <string>
#include <vector>

#include "loadtest/bench/options.h"
#include "loadtest/harness/remote_backend.h"

namespace seawall::loadtest {

/// What a side is started with, beyond its defaults.
struct Setup {
  /// A proxy gets the backend that `start_backend` has made.
  RemoteBackend* backend = nullptr;
  bool with_tls = false;
  /// A gateway's rules, which share this many keys.
  size_t rules = 1;
  size_t keys = 1;
};

/// One of the servers that are compared.
struct Side {
  enum class Role { ours, peer, floor };

  std::string name;
  Role role;
  std::function<Server(const Setup&)> start;
  std::function<std::unique_ptr<RemoteBackend>()> start_backend = [] { return nullptr; };
  bool speaks_tls = true;
  /// The program that `start` runs, unless it is a proxy.
  std::string program;
};

struct Sides {
  /// Valkey comes before the other peers, so that the first peer is the one to beat.
  std::vector<Side> found;
  /// Says, for each side that was asked for in vain, what is missing.
  std::vector<std::string> missing;
};

/// The sides that `options` asks for; each will run on `core`, and a proxy's backend on the last
/// one.
Sides find_sides(const BenchOptions& options, int core);
/// Those of them that take redis-server's command line.
Sides find_stores(BenchOptions options, int core);

}  // namespace seawall::loadtest
