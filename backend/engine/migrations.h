#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backend/commands/context.h"
#include "wire/net/peer.h"

namespace seawall::backend {

/// What MIGRATE keeps between its start and its end, and from one call to the next.
///
/// A key must not change between being copied and being deleted, so a write to it waits meanwhile.
/// So does a write that could reach it unannounced: a script, a flush, or one that wakes a blocked
/// client. All else goes on.
class Migrations {
 public:
  struct Connection {
    Connection(wire::EventLoop& loop, const wire::Destination& target,
               std::chrono::milliseconds patience)
        : peer(loop, target, patience), timeout(patience), idle(loop) {}

    wire::Peer peer;
    std::chrono::milliseconds timeout;
    wire::Timer idle;
  };

  explicit Migrations(size_t threads) : idle_(threads) {}

  /// Alone.
  void begin(std::string_view key) { keys_.emplace(key); }
  void end(std::string_view key) { keys_.erase(keys_.find(key)); }
  bool any() const { return !keys_.empty(); }
  /// For a write whose stripes are held.
  bool holds(Context& ctx, const wire::Request& request) const;

  /// On `loop`. A connection is kept for a while, since a slot moves by many calls.
  std::unique_ptr<Connection> borrow(wire::EventLoop& loop, const wire::Destination& target,
                                     std::chrono::milliseconds timeout);
  void give_back(wire::EventLoop& loop, std::unique_ptr<Connection> connection);
  size_t idle_connections() const { return idle_count_; }

 private:
  std::multiset<std::string, std::less<>> keys_;
  /// By thread.
  std::vector<std::list<std::unique_ptr<Connection>>> idle_;
  std::atomic<size_t> idle_count_ = 0;
};

}  // namespace seawall::backend
