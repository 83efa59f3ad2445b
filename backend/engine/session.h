#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backend/engine/lock_plan.h"
#include "wire/session/client.h"

namespace seawall::backend {

struct Tracker;
struct ReplicaTraits;
struct Waiter;

/// The commands that MULTI has queued, kept as one run of bytes.
class Transaction {
 public:
  /// Past this many queued bytes a command is refused.
  static constexpr size_t max_bytes = size_t{1} << 30;

  void add(const wire::Request& request, uint32_t request_flags);
  size_t bytes() const { return bytes_.size() + sizes_.size() * sizeof(std::string_view); }
  size_t size() const { return commands_.size(); }
  /// The queued requests, as views that last until the next `add` or `clear`.
  std::span<const wire::Request> requests();
  void clear();

  LockPlan locks;
  /// The flags of all its commands together.
  uint32_t flags = 0;
  /// A command was refused, so EXEC will be.
  bool failed = false;

 private:
  struct Queued {
    const wire::Command* command;
    size_t words;
    uint64_t key_hash;
  };

  wire::Buffer bytes_;
  std::vector<size_t> sizes_;
  std::vector<Queued> commands_;
  std::vector<std::string_view> words_;
  std::vector<wire::Request> requests_;
};

/// The keys that a client watches.
struct Watch {
  std::set<std::pair<uint32_t, std::string>> keys;
  size_t key_bytes = 0;
  StripeSet stripes;
  std::atomic<bool> broken = false;
};

/// A client's channels, patterns or shard channels.
struct Subscriptions {
  std::set<std::string, std::less<>> names;
  size_t name_bytes = 0;
};

/// What the engine keeps for a client that uses more than plain commands.
struct Session final : wire::ClientState {
  static constexpr Layer layer = Layer::engine;
  static Session& of(wire::Client& client) { return client.state<Session>(); }

  Transaction transaction;
  std::shared_ptr<Watch> watch;
  std::shared_ptr<Waiter> waiter;
  std::shared_ptr<Tracker> tracker;
  std::shared_ptr<ReplicaTraits> replica_traits;
  /// The replication offset behind its last write.
  uint64_t log_offset = 0;
  /// By Topic.
  std::array<Subscriptions, 3> subscriptions;
};

}  // namespace seawall::backend
