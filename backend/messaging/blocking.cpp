#include "backend/messaging/blocking.h"

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/engine/worker.h"
#include "backend/messaging/interests.h"

namespace seawall::backend {

/// A parked command. Its client's Session owns it. It changes only within the gate: on the client's
/// thread, or on one that is alone.
struct Waiter {
  Waiter(const Context& ctx, const Wait& wait)
      : client(ctx.client),
        request(wait.retry.empty() ? ctx.words : wait.retry),
        db(ctx.db),
        type(wait.type),
        error_if_gone(wait.error_if_gone),
        timer(client.loop()) {}

  wire::Client& client;
  wire::OwnedRequest request;
  uint32_t db;
  Type type;
  std::string error_if_gone;
  /// Its keys and its place in line at each; empty once the wait is over.
  std::vector<std::pair<std::string, std::list<Waiter*>::iterator>> places;
  wire::Timer timer;
};

namespace {

Waiter* waiter_of(wire::Client& client) {
  const bool may_wait = client.activity.blocked && client.has_state<Session>();
  return may_wait ? Session::of(client).waiter.get() : nullptr;
}

void leave_lines(Context& ctx, Waiter& waiter) {
  for (const auto& place : std::exchange(waiter.places, {})) {
    const uint64_t hash = hash_key(place.first);
    const auto lock = ctx.lock_stripe(Keyspace::stripe_of(hash));
    ctx.engine.interests().edit(place.first, hash,
                                [&](Interest& interest) { interest.waiters.erase(place.second); });
  }
}

void finish(Context& ctx, Waiter& waiter, std::string_view reply) {
  leave_lines(ctx, waiter);
  wire::Client& client = waiter.client;
  client.activity.blocked = false;
  // The Waiter goes along, since its timer must end on its own thread.
  client.loop().post([&log = ctx.engine.change_log(), client = client.shared_from_this(),
                      reply = std::string(reply), over = std::move(Session::of(client).waiter)] {
    log.hold_for_file(*client);
    client->reply().raw(reply);
    client->release_pushes();
    client->resume();
  });
}

void finish_early(Context& ctx, Waiter& waiter, std::string_view error) {
  wire::Buffer bytes;
  Reply out(bytes, waiter.client.protocol);
  if (error.empty()) {
    out.null_array();
  } else {
    out.error(error);
    ctx.worker.count_error(error);
    ++ctx.worker.commands[waiter.request.command().id].failed;
  }
  finish(ctx, waiter, bytes.view());
}

void run_again(Context& writer, Waiter& waiter, std::string_view key) {
  Context ctx{.engine = writer.engine,
              .worker = writer.worker,
              .client = waiter.client,
              .config = writer.config,
              .keyspace = writer.keyspace,
              .db = waiter.db,
              .now = writer.now,
              .alone = true,
              .woken_by = key};
  wire::Buffer bytes;
  Reply out(bytes, waiter.client.protocol);
  // An invalidation that overtook the reply would leave the client caching a stale value.
  waiter.client.hold_pushes();
  const bool parked = ctx.engine.invoke(ctx, waiter.request.request(), out).is_parked();
  // It was counted when it first ran.
  --ctx.worker.commands[waiter.request.command().id].calls;
  parked ? waiter.client.release_pushes() : finish(ctx, waiter, bytes.view());
}

void serve_line(Context ctx, const std::string& key) {
  const std::list<Waiter*>& line = ctx.engine.interests().waiters_of(key, hash_key(key));
  // Serving a waiter takes it alone out of line, and the line itself may go with the last one.
  auto next = line.begin();
  for (size_t left = line.size(); left > 0; --left) {
    Waiter& waiter = **next;
    if (left > 1) ++next;
    if (waiter.db != ctx.db || waiter.client.closed()) continue;
    if (const Entry* entry = ctx.peek(key); entry && entry->type() == waiter.type) {
      run_again(ctx, waiter, key);
    } else if (!waiter.error_if_gone.empty()) {
      finish_early(ctx, waiter, waiter.error_if_gone);
    } else if (!entry && waiter.type != Type::stream) {
      return;
    }
  }
}

}  // namespace

Status begin_wait(Context& ctx, const Wait& wait) {
  // Whoever serves the client takes it out of all its lines, and is alone meanwhile.
  constexpr size_t max_keys = 100'000;
  if (wait.keys.size() > max_keys)
    return fail("ERR a client may wait for at most {} keys", max_keys);
  // Longer than any process lives, and short enough for the clock's nanoseconds.
  constexpr int64_t longest_timeout = int64_t{1} << 42;
  const auto waiter = std::make_shared<Waiter>(ctx, wait);
  Session::of(ctx.client).waiter = waiter;
  ctx.client.activity.blocked = true;
  for (const std::string_view key : wait.keys) {
    ctx.engine.interests().edit(key, ctx.hash_of(key), [&](Interest& interest) {
      auto& line = interest.waiters;
      if (!line.empty() && line.back() == waiter.get()) return;
      waiter->places.emplace_back(key, line.insert(line.end(), waiter.get()));
    });
  }
  if (wait.timeout == 0) return {};
  waiter->timer.after(std::chrono::milliseconds(std::min(wait.timeout, longest_timeout)),
                      [&engine = ctx.engine, &client = ctx.client, weak = std::weak_ptr(waiter)] {
                        engine.run_shared(client, [weak](Context& later) {
                          const auto late = weak.lock();
                          if (late && !late->places.empty()) finish_early(later, *late, {});
                        });
                      });
  return {};
}

void serve_waiters(Context& ctx) {
  // Serving BLMOVE makes further keys ready.
  while (!ctx.worker.ready_keys.empty()) {
    for (const auto& [db, key] : std::exchange(ctx.worker.ready_keys, {})) {
      serve_line(ctx.in_database(db), key);
    }
  }
}

void abandon_wait(Context& ctx) {
  ctx.client.activity.blocked = false;
  if (const auto waiter = std::move(Session::of(ctx.client).waiter)) leave_lines(ctx, *waiter);
}

std::optional<wire::Request> parked_request(wire::Client& client) {
  const Waiter* waiter = waiter_of(client);
  return waiter ? std::optional(waiter->request.request()) : std::nullopt;
}

bool interrupt_wait(Context& ctx, wire::Client& client, std::string_view error) {
  Waiter* waiter = waiter_of(client);
  if (waiter) finish_early(ctx, *waiter, error);
  return waiter != nullptr;
}

}  // namespace seawall::backend
