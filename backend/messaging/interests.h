#pragma once

#include <array>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "backend/commands/context.h"

namespace seawall::backend {

struct Tracker;
struct Waiter;
struct Watch;

/// Who must hear when a key changes, in any database.
struct Interest {
  struct Watcher {
    Watch* watch;
    uint32_t db;
  };

  std::vector<Watcher> watchers;
  /// First come, first served.
  std::list<Waiter*> waiters;
  std::vector<std::shared_ptr<Tracker>> trackers;
};

/// The Interest of each key that has one, guarded by the lock of the key's stripe. A write to a
/// stripe that has none pays one test.
class Interests {
 public:
  using Map = std::unordered_map<std::string, Interest, KeyHash, std::equal_to<>>;

  bool any_in(size_t stripe) const { return stripes_[stripe] != nullptr; }
  bool has_waiters_in(size_t stripe) const { return any_in(stripe) && stripes_[stripe]->waits > 0; }
  bool has_waiters(std::string_view key, uint64_t hash) {
    return has_waiters_in(Keyspace::stripe_of(hash)) && !waiters_of(key, hash).empty();
  }
  const std::list<Waiter*>& waiters_of(std::string_view key, uint64_t hash);

  /// Lets `change` edit the key's Interest, and forgets that if it is left empty.
  template <class Edit>
  void edit(std::string_view key, uint64_t hash, Edit change) {
    auto& stripe = stripes_[Keyspace::stripe_of(hash)];
    if (!stripe) stripe = std::make_unique<Stripe>();
    auto found = stripe->keys.find(key);
    if (found == stripe->keys.end()) found = stripe->keys.emplace(key, Interest()).first;
    Interest& interest = found->second;
    stripe->waits -= interest.waiters.size();
    change(interest);
    stripe->waits += interest.waiters.size();
    if (interest.watchers.empty() && interest.waiters.empty() && interest.trackers.empty()) {
      stripe->keys.erase(found);
      if (stripe->keys.empty()) stripe.reset();
    }
  }

  /// Up to `limit` of a stripe's keys whose Interest is `wanted`.
  std::vector<std::string> keys_in(size_t stripe, bool (*wanted)(const Interest&),
                                   size_t limit = SIZE_MAX) const;

  void key_changed(Context& ctx, std::string_view key, uint64_t hash, Change change);
  /// Alone, before `ctx.db` is flushed or swapped with `other`: its keys, and the other's that
  /// will come, count as changed for its watchers and its blocked clients.
  void database_changing(Context& ctx, std::optional<uint32_t> other = {});

 private:
  struct Stripe {
    Map keys;
    size_t waits = 0;
  };

  Interest* find(std::string_view key, uint64_t hash);

  std::array<std::unique_ptr<Stripe>, Keyspace::stripe_count> stripes_;
};

/// Past the limits on what a client watches it fails, and so will the transaction.
Status watch_key(Context& ctx, std::string_view key);
void unwatch_keys(Engine& engine, wire::Client& client);
/// Forgets the client's queued commands and watched keys.
void end_transaction(Engine& engine, wire::Client& client);

}  // namespace seawall::backend
