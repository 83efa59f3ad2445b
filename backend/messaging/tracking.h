#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "backend/commands/context.h"
#include "wire/session/client.h"

namespace seawall::backend {

class Interests;

/// One client's CLIENT TRACKING. Keys go on pointing to it after it ends, until they next change.
struct Tracker {
  enum class Mode : uint8_t { every_read, opt_in, opt_out, broadcast };

  std::weak_ptr<wire::Client> client;
  Relaxed<bool> active = true;
  Relaxed<uint64_t> redirect;
  Relaxed<bool> redirect_broken;
  Relaxed<bool> no_loop;

  // For the client's own thread.
  Mode mode = Mode::every_read;
  std::set<std::string> prefixes;
  /// CLIENT CACHING has made an exception for the next command.
  bool excepted = false;
};

/// Sends invalidations. The keys that clients have read are kept in Interests; the prefixes that
/// they follow, here. A `writer` is the client whose command changed a key, or null.
class Tracking {
 public:
  struct Sizes {
    size_t keys = 0;
    size_t items = 0;
    size_t prefixes = 0;
  };

  explicit Tracking(wire::Server& server) : server_(server) {}

  /// Gives the client a Tracker, unless it has one.
  const std::shared_ptr<Tracker>& start(wire::Client& client);
  void follow_prefix(const std::shared_ptr<Tracker>& tracker, std::string_view prefix);
  void stop(wire::Client& client);

  /// Under the key's lock.
  void remember(Interests& interests, const std::shared_ptr<Tracker>& tracker,
                std::string_view key);
  void invalidate(Interests& interests, std::string_view key, const wire::Client* writer);
  /// Alone, after a flush.
  void invalidate_all(Interests& interests);
  /// Invalidates keys until no more than tracking-table-max-keys are left. No stripe is held.
  void enforce_limit(Context& ctx);

  /// Changes under a prefix are collected, and sent as one message at the end of a batch.
  bool has_broadcasts() const { return has_prefixes_.load(std::memory_order_relaxed); }
  void collect(std::string_view key, const wire::Client* writer);
  void send_collected() {
    if (has_collected_.load(std::memory_order_relaxed)) [[unlikely]]
      broadcast();
  }

  Sizes sizes() const;

 private:
  struct Prefix {
    std::set<std::shared_ptr<Tracker>> trackers;
    /// With the id of the one client that changed the key, or else 0.
    std::map<std::string, uint64_t, std::less<>> changed;
  };

  void broadcast();
  /// No `keys` means all.
  void send(Tracker& tracker, Args keys);

  std::atomic<bool> has_prefixes_ = false;
  std::atomic<bool> has_collected_ = false;
  wire::Server& server_;
  alignas(64) std::atomic<size_t> keys_ = 0;
  std::atomic<size_t> weight_ = 0;
  std::atomic<size_t> items_ = 0;
  mutable std::mutex mutex_;
  std::map<std::string, Prefix, std::less<>> prefixes_;
  /// Those that have changes to send.
  std::vector<Prefix*> collected_;
  std::set<std::shared_ptr<Tracker>> trackers_;
};

/// After a command of a tracking client, with its keys still locked.
void track_reads(Context& ctx, const wire::Request& request);
/// The same, whatever the command does with them.
void track_keys(Context& ctx, const wire::Request& request);
/// After a request of a tracking client: CLIENT CACHING holds for one command or transaction.
void end_caching_choice(wire::Client& client, const wire::Command& command);

}  // namespace seawall::backend
