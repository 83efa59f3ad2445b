#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <unordered_set>
#include <vector>

#include "wire/net/socket.h"
#include "wire/request_parser.h"
#include "wire/session/server.h"

namespace seawall::wire {

class Connection;

/// One thread of a server, and what its connections share.
///
/// Connections that have input are served in groups, a step at a time: all are parsed and
/// prefetched for, then all run, then all send. Their cache misses overlap, and the code of each
/// step stays warm, where a system call between every two would push it out.
class alignas(64) Server::Lane {
 public:
  explicit Lane(size_t index);

  /// Serves the connection's new input, with that of the others that are ready now.
  void run_soon(std::shared_ptr<Connection> connection);
  /// Sends the connection's output once the handlers that are ready now have all added theirs.
  void flush_soon(std::shared_ptr<Connection> connection);
  /// Has the connection stop waiting for these calls in a few milliseconds, should one be slow.
  void limit_gathering(std::shared_ptr<Connection> connection, uint64_t calls);

  std::unique_ptr<Batch> take_batch();
  void give_back(std::unique_ptr<Batch> batch) { spare_batches_.push_back(std::move(batch)); }

  EventLoop loop;
  Timer sweeper{loop};
  std::thread thread;
  std::unordered_set<Connection*> connections;
  /// Also counts those on their way from the listener.
  std::atomic<size_t> load = 0;
  Relaxed<uint64_t> bytes_in;
  Relaxed<uint64_t> bytes_out;
  /// Room to list what one write sends.
  std::array<std::string_view, Socket::max_pieces> pieces;

 private:
  struct Gathering {
    std::shared_ptr<Connection> connection;
    uint64_t calls;
  };

  void run_group();
  void age_gatherings();
  /// For the next few connections that are to run; returns the index after them.
  size_t prefetch_entries();

  std::vector<std::shared_ptr<Connection>> group_;
  size_t ran_ = 0;
  bool group_posted_ = false;
  std::vector<std::unique_ptr<Batch>> spare_batches_;
  std::vector<std::shared_ptr<Connection>> unflushed_;
  std::vector<std::shared_ptr<Connection>> flushing_;
  /// Those that began since the timer last ran, and those that began in the period before.
  std::vector<Gathering> young_;
  std::vector<Gathering> old_;
  Timer gathering_timer_{loop};
};

}  // namespace seawall::wire
