#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <unordered_set>
#include <vector>

#include "wire/request_parser.h"
#include "wire/session/server.h"

namespace seawall::wire {

class Connection;

/// One thread of a server, and what its connections share.
struct alignas(64) Server::Lane {
  explicit Lane(size_t index) : loop(index) {}

  /// Sends the connection's output once the handlers that are ready now have all added theirs.
  void flush_soon(std::shared_ptr<Connection> connection);

  EventLoop loop;
  Timer sweeper{loop};
  std::thread thread;
  std::unordered_set<Connection*> connections;
  /// Also counts those on their way from the listener.
  std::atomic<size_t> load = 0;
  /// More than one is needed only while a busy script polls the loop.
  std::vector<std::unique_ptr<Batch>> spare_batches;
  std::vector<std::shared_ptr<Connection>> unflushed;
  std::vector<std::shared_ptr<Connection>> flushing;
  Relaxed<uint64_t> bytes_in;
  Relaxed<uint64_t> bytes_out;
};

}  // namespace seawall::wire
