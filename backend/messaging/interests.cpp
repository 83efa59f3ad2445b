#include "backend/messaging/interests.h"

#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/engine/worker.h"
#include "backend/messaging/tracking.h"

namespace seawall::backend {
namespace {

void break_watches(const Interest& interest, uint32_t db) {
  for (const Interest::Watcher& watcher : interest.watchers) {
    if (watcher.db == db) watcher.watch->broken = true;
  }
}

}  // namespace

Interest* Interests::find(std::string_view key, uint64_t hash) {
  const auto& stripe = stripes_[Keyspace::stripe_of(hash)];
  if (!stripe) return nullptr;
  const auto found = stripe->keys.find(key);
  return found == stripe->keys.end() ? nullptr : &found->second;
}

const std::list<Waiter*>& Interests::waiters_of(std::string_view key, uint64_t hash) {
  static const std::list<Waiter*> nobody;
  const Interest* interest = find(key, hash);
  return interest ? interest->waiters : nobody;
}

std::vector<std::string> Interests::keys_in(size_t stripe, bool (*wanted)(const Interest&),
                                            size_t limit) const {
  std::vector<std::string> keys;
  if (!any_in(stripe)) return keys;
  for (const auto& [key, interest] : stripes_[stripe]->keys) {
    if (keys.size() == limit) break;
    if (wanted(interest)) keys.push_back(key);
  }
  return keys;
}

void Interests::key_changed(Context& ctx, std::string_view key, uint64_t hash, Change change) {
  const Interest* interest = find(key, hash);
  if (!interest) return;
  break_watches(*interest, ctx.db);
  if (!interest->waiters.empty()) ctx.worker.ready_keys.emplace_back(ctx.db, key);
  if (!interest->trackers.empty()) {
    ctx.engine.tracking().invalidate(*this, key, change == Change::dropped ? nullptr : &ctx.client);
  }
}

void Interests::database_changing(Context& ctx, std::optional<uint32_t> other) {
  const auto holds = [&](uint32_t db, std::string_view key) {
    const uint64_t hash = hash_key(key);
    const Entry* entry = ctx.keyspace.table_for(db, hash).entries().find(key, hash);
    return entry && (db == ctx.db || entry->deadline() >= ctx.now);
  };
  for (const auto& stripe : stripes_) {
    if (!stripe) continue;
    for (const auto& [key, interest] : stripe->keys) {
      if (!holds(ctx.db, key) && !(other && holds(*other, key))) continue;
      break_watches(interest, ctx.db);
      if (!interest.waiters.empty()) ctx.worker.ready_keys.emplace_back(ctx.db, key);
    }
  }
}

Status watch_key(Context& ctx, std::string_view key) {
  constexpr size_t max_keys = 100'000;
  constexpr size_t max_megabytes = 64;
  std::shared_ptr<Watch>& watch = Session::of(ctx.client).watch;
  if (!watch) watch = std::make_shared<Watch>();
  ctx.client.activity.watching = true;
  const auto [watched, fresh] = watch->keys.emplace(ctx.db, key);
  if (!fresh) return {};
  if (watch->keys.size() > max_keys || watch->key_bytes + key.size() > max_megabytes << 20) {
    watch->keys.erase(watched);
    watch->broken = true;
    return fail("ERR a client may watch at most {} keys, of {} MB together", max_keys,
                max_megabytes);
  }
  watch->key_bytes += key.size();
  // A key that has expired goes now, or else its going would count as a change.
  ctx.peek(key);
  const uint64_t hash = hash_key(key);
  watch->stripes.add(Keyspace::stripe_of(hash));
  ctx.engine.interests().edit(key, hash, [&](Interest& interest) {
    interest.watchers.push_back({watch.get(), ctx.db});
  });
  return {};
}

void unwatch_keys(Engine& engine, wire::Client& client) {
  if (!client.activity.watching) return;
  client.activity.watching = false;
  // Later, because the caller may hold stripes, or be outside a gate that a script keeps closed.
  Session& session = Session::of(client);
  client.loop().post([&engine, thread = client.loop().index(), watch = std::move(session.watch)] {
    engine.run_shared(*engine.workers()[thread]->housekeeper, [watch](Context& ctx) {
      for (const auto& watched : watch->keys) {
        const uint64_t hash = hash_key(watched.second);
        const auto lock = ctx.lock_stripe(Keyspace::stripe_of(hash));
        ctx.engine.interests().edit(watched.second, hash, [&](Interest& interest) {
          std::erase_if(interest.watchers, [&](auto& old) { return old.watch == watch.get(); });
        });
      }
    });
  });
}

void end_transaction(Engine& engine, wire::Client& client) {
  if (client.activity.in_transaction()) Session::of(client).transaction.clear();
  client.activity.queued = -1;
  unwatch_keys(engine, client);
}

}  // namespace seawall::backend
