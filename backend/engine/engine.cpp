#include "backend/engine/engine.h"

#include "backend/commands/families.h"
#include "backend/engine/change_log.h"
#include "backend/engine/diagnostics.h"
#include "backend/engine/eviction.h"
#include "backend/engine/expiry.h"
#include "backend/engine/hot_replies.h"
#include "backend/engine/migrations.h"
#include "backend/engine/room.h"
#include "backend/engine/session.h"
#include "backend/engine/worker.h"
#include "backend/messaging/blocking.h"
#include "backend/messaging/interests.h"
#include "backend/messaging/pubsub.h"
#include "backend/messaging/tracking.h"
#include "backend/persistence/persistence.h"
#include "backend/replication/replication.h"
#include "backend/scripting/scripting.h"
#include "wire/commands/table.h"
#include "wire/headroom.h"

namespace seawall::backend {

using namespace std::chrono_literals;
using wire::Client;
using wire::command_id;
using wire::Progress;
using wire::Request;
namespace flag = wire::flag;

constexpr uint32_t collection_categories = wire::category::hash | wire::category::list |
                                           wire::category::set | wire::category::sortedset |
                                           wire::category::geo;

namespace {

/// An allocation that fails gives an error, unless it may have left a write half done.
template <class Handle>
Outcome within_memory(Context& ctx, const Request& request, Handle handle) {
  if (wire::memory_is_capped) [[unlikely]]
    TRY(check_room_for(ctx, request));
  try {
    return handle();
  } catch (const std::bad_alloc&) {
    if (request.command->is(flag::write) || request.command->id == command_id("exec"))
      std::terminate();
    return no_room();
  }
}

}  // namespace

Engine::Engine(wire::Server& server, Config config)
    : server_(server),
      config_(std::move(config)),
      handlers_(bind_handlers(config_.cluster.enabled)),
      interests_(std::make_unique<Interests>()),
      pubsub_(std::make_unique<PubSub>()),
      tracking_(std::make_unique<Tracking>(server)),
      diagnostics_(std::make_unique<Diagnostics>()),
      scripting_(std::make_unique<Scripting>()),
      gate_(server),
      keyspace_(config_.databases, config_.cluster.enabled),
      replication_(std::make_unique<Replication>()),
      change_log_(std::make_unique<ChangeLog>(*this)),
      persistence_(std::make_unique<Persistence>(config_)),
      migrations_(std::make_unique<Migrations>(server.threads())) {
  while (workers_.size() < server.threads()) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>(server, workers_.size()));
    worker.ticker.after(0s, [this, &worker] { tick(worker); });
  }
  server.users().on_change = [this](const wire::User& user) { pubsub_->enforce(user); };
  memory::publish();
}

Engine::~Engine() {
  server_.users().on_change = nullptr;
  // Its thread uses much of the engine.
  if (keyspace_.snapshot) std::ignore = keyspace_.snapshot->end();
}

inline Context Engine::context_for(Client& client) {
  wire::EventLoop& loop = client.loop();
  return {.engine = *this,
          .worker = *workers_[loop.index()],
          .client = client,
          .config = config_,
          .keyspace = keyspace_,
          .db = client.db,
          .now = loop.unix_ms() + clock_offset_,
          .alone = gate_.is_solo()};
}

void Engine::prepare(Client& /*client*/, std::span<Request> requests) {
  for (Request& request : requests) {
    if (request.command->keys[0].first != 1 || request.args.size() < 2) continue;
    if (request.key_hash == 0) request.key_hash = hash_key(request.args[1]);
  }
}

// Buckets, then entries or the buckets that they overflow into, then the entries found there or the
// bodies of collections. A load that misses the TLB holds up all that follows it, so the loops are
// kept tight: only then do the misses overlap.
void Engine::prefetch(Client& client, std::span<Request> requests, int step) {
  const uint32_t db = client.db;
  const size_t thread = client.loop().index();
  const HotReplies& hot = *workers_[thread]->hot_replies;
  if (step == 0) {
    for (const Request& request : requests) {
      keyspace_.table_for(db, request.key_hash).entries().prefetch_bucket(request.key_hash);
    }
    if (gate_.is_solo()) return;
    // A lock's line is most likely in another core's cache.
    for (const Request& request : requests) {
      if (hot.is_hot(request.key_hash)) continue;
      __builtin_prefetch(&keyspace_.lock(Keyspace::stripe_of(request.key_hash)), 1);
    }
    return;
  }
  if (!gate_.try_enter(thread)) return;
  const bool solo = gate_.is_solo();
  for (Request& request : requests) {
    const uint64_t hash = request.key_hash;
    if (hash == 0 || (step == 2 && !request.wants_prefetch)) continue;
    SpinLock& lock = keyspace_.lock(Keyspace::stripe_of(hash));
    if (!solo && (hot.is_hot(hash) || !lock.try_lock())) continue;
    const Table& table = keyspace_.table_for(db, hash);
    const bool is_collection = request.command->categories & collection_categories;
    if (step == 1) {
      if (request.command->is(flag::write)) table.prefetch_zone(hash);
      request.wants_prefetch = !table.prefetch_entry(hash) || is_collection;
    } else {
      table.prefetch_value(hash, is_collection);
    }
    if (!solo) lock.unlock();
  }
  gate_.leave(thread);
}

Progress Engine::execute(Client& client, const Request& request) try {
  const wire::Command& command = *request.command;
  const size_t thread = client.loop().index();
  if (!gate_.try_enter(thread)) [[unlikely]]
    return turn_away(client, request);
  Context ctx = context_for(client);
  const wire::Activity& activity = client.activity;
  const bool plain = command.has_single_key() && !command.is(flag::exclusive) && serves(command);
  if (!plain || command.is(hindered_) || activity.in_transaction() || activity.subscribed() ||
      pause_.holds_writes(ctx.now) || out_of_memory()) [[unlikely]] {
    if (const auto progress = screen(ctx, request)) {
      gate_.leave(thread);
      return *progress;
    }
    if (!plain) return run_planned(ctx, request);
  }
  ctx.hashed_key = request.args[1];
  ctx.key_hash = request.key_hash != 0 ? request.key_hash : hash_key(ctx.hashed_key);
  if (!ctx.alone && HotReplies::can_copy(command) && ctx.worker.hot_replies->notice(ctx.key_hash))
    return run_hot_read(ctx, request);
  auto lock = ctx.lock_stripe(Keyspace::stripe_of(ctx.key_hash));
  if (!ctx.alone && LockPlan::may_fill(command.keys[0].use) &&
      interests_->has_waiters(ctx.hashed_key, ctx.key_hash)) [[unlikely]] {
    lock.unlock();
    return run_behind_gate(ctx, request);
  }
  const Progress progress = run(ctx, request);
  if (lock) lock.unlock();
  gate_.leave(thread);
  return progress;
} catch (const std::bad_alloc&) {
  // The gate and the stripes would stay locked.
  std::terminate();
}

Progress Engine::run_hot_read(Context& ctx, const Request& request) {
  Client& client = ctx.client;
  HotReplies& copies = *ctx.worker.hot_replies;
  const bool leaves_traces = screens_keys_ || client.activity.tracking ||
                             config_.counts_frequency() || diagnostics_->watches_all(config_);
  const std::string_view copy = leaves_traces ? "" : copies.find(ctx, request, gate_.closings());
  Progress progress = Progress::done;
  if (!copy.empty()) {
    client.reply().raw(copy);
    ++ctx.worker.commands[request.command->id].calls;
    ++ctx.worker.counts.hits;
  } else {
    const auto lock = ctx.lock_stripe(Keyspace::stripe_of(ctx.key_hash));
    const size_t mark = client.output().tail().size();
    progress = run(ctx, request);
    if (const std::string_view written = client.output().tail().view();
        !leaves_traces && written.size() > mark) {
      copies.keep(ctx, request, gate_.closings(), written.substr(mark));
    }
  }
  gate_.leave(ctx.worker.index);
  return progress;
}

Progress Engine::run_planned(Context& ctx, const Request& request) {
  LockPlan plan;
  if (request.command->id == command_id("exec")) {
    const Session& session = Session::of(ctx.client);
    plan = session.transaction.locks;
    if (session.watch) plan.stripes.add(session.watch->stripes);
  } else if (ctx.alone) {
    plan.alone = request.command->is(flag::exclusive);
  } else {
    plan.add(request);
  }
  if (plan.alone) return run_behind_gate(ctx, request);
  if (ctx.alone) plan.stripes = {};
  bool awaited = false;
  plan.stripes.for_each([&](size_t stripe) {
    keyspace_.lock(stripe).lock();
    awaited |= plan.fills && interests_->has_waiters_in(stripe);
  });
  const Progress progress = awaited ? Progress::stalled : run(ctx, request);
  plan.stripes.for_each([&](size_t stripe) { keyspace_.lock(stripe).unlock(); });
  if (awaited) return run_behind_gate(ctx, request);
  gate_.leave(ctx.worker.index);
  return progress;
}

Progress Engine::run_behind_gate(Context& ctx, const Request& request) {
  gate_.leave(ctx.worker.index);
  if (!gate_.try_close(ctx.worker.index)) return turn_away(ctx.client, request);
  ctx.alone = true;
  const Progress progress = run(ctx, request);
  gate_.open();
  return progress;
}

inline Progress Engine::run(Context& ctx, const Request& request) {
  if (screens_keys_) [[unlikely]] {
    if (const auto progress = screen_keys(ctx, request)) return *progress;
  }
  Reply out = ctx.client.reply();
  const bool parked = invoke(ctx, request, out).is_parked();
  if (!ctx.worker.ready_keys.empty()) [[unlikely]]
    serve_ready_keys(ctx);
  if (ctx.client.activity.tracking) [[unlikely]]
    end_caching_choice(ctx.client, *request.command);
  return parked ? Progress::blocked : Progress::done;
}

Outcome Engine::invoke(Context& ctx, const Request& request, Reply& out) {
  // Reading the clock twice would cost a GET a quarter of its time, so quick ones are sampled.
  constexpr uint64_t sample_mask = 63;
  const wire::Command& command = *request.command;
  CommandStats& stats = ctx.worker.commands[command.id];
  const bool quick = command.is(flag::fast) || command.id == command_id("set");
  const bool sampled = (stats.calls & sample_mask) == 0;
  const bool watched = !quick || sampled || diagnostics_->watches_all(config_);
  const auto start = watched ? diagnostics_->begin(ctx, request) : wire::Clock::time_point();

  ctx.words = request.args;
  const size_t mark = out.mark();
  const Handler handler = handlers_[command.id];
  Outcome outcome = within_memory(ctx, request, [&] {
    return logs_changes ? change_log_->record(ctx, handler, request, out)
                        : handler(ctx, Arguments(command, request.args), out);
  });
  if (wire::memory_is_capped) [[unlikely]]
    release_room(ctx);
  ++stats.calls;
  if (!outcome.ok()) [[unlikely]] {
    out.rewind(mark);
    out.error(outcome.message());
    ctx.worker.count_error(outcome.message());
    ++stats.failed;
  }
  if (ctx.client.activity.tracking) [[unlikely]]
    track_reads(ctx, request);
  if (watched) diagnostics_->end(ctx, request, start);
  return outcome;
}

void Engine::serve_ready_keys(Context& ctx) {
  if (ctx.alone) return serve_waiters(ctx);
  // What cannot fill a key, such as a deletion, may still end a wait; but nobody can race for that.
  Worker& worker = ctx.worker;
  worker.loop.post([this, &worker, keys = std::exchange(worker.ready_keys, {})] {
    run_alone(*worker.housekeeper, [keys](Context& later) { later.worker.ready_keys = keys; });
  });
}

Progress Engine::turn_away(Client& client, const Request& request) {
  const char* const busy = busy_error_;
  const wire::Command& command = *request.command;
  if (busy && (!command.is(flag::allow_busy) || !serves(command))) {
    reject(client, request, busy);
    return Progress::done;
  }
  if (busy && !command.has_keys() && !client.activity.in_transaction()) {
    // These touch nothing that the gate guards.
    Context ctx = context_for(client);
    Reply out = client.reply();
    const Outcome outcome = handlers_[command.id](ctx, Arguments(command, request.args), out);
    if (!outcome.ok()) out.error(outcome.message());
    return Progress::done;
  }
  if (busy && command.id == command_id("discard")) {
    end_transaction(*this, client);
    client.reply().ok();
    return Progress::done;
  }
  const size_t thread = client.loop().index();
  gate_.when_open(thread, [waiting = client.shared_from_this()] { waiting->resume(); });
  // The script may have become busy, and woken everyone, since the look above.
  if (!busy && busy_error_) gate_.wake_all();
  return Progress::stalled;
}

void Engine::set_busy(const char* error) {
  busy_error_ = error;
  if (error) gate_.wake_all();
}

bool Engine::out_of_memory() const {
  return config_.maxmemory > 0 && memory::used() > config_.maxmemory + reclaimer_.pending_bytes() &&
         !(config_.is_replica() && config_.replica_ignore_maxmemory);
}

void Engine::end_batch(Client& /*client*/) { tracking_->send_collected(); }

void Engine::reset(Client& client) {
  client.activity.reads_replicas = client.activity.asking = false;
  if (!client.has_state<Session>() && !client.activity.monitoring) return;
  // While it waits in line, another thread may be serving it and using its session.
  if (client.activity.blocked) {
    return run_shared(client, [this](Context& ctx) {
      abandon_wait(ctx);
      reset(ctx.client);
    });
  }
  end_transaction(*this, client);
  pubsub_->unsubscribe_all(client);
  tracking_->stop(client);
  diagnostics_->remove_monitor(client);
}

void Engine::run_shared(Client& client, Task task) {
  const size_t thread = client.loop().index();
  if (!gate_.try_enter(thread)) {
    return gate_.when_open(thread, [this, later = client.shared_from_this(),
                                    task = std::move(task)] { run_shared(*later, task); });
  }
  Context ctx = context_for(client);
  task(ctx);
  if (!ctx.worker.ready_keys.empty()) serve_ready_keys(ctx);
  gate_.leave(thread);
}

void Engine::run_alone(Client& client, Task task) {
  const size_t thread = client.loop().index();
  if (!gate_.try_close(thread)) {
    return gate_.when_open(thread, [this, later = client.shared_from_this(),
                                    task = std::move(task)] { run_alone(*later, task); });
  }
  Context ctx = context_for(client);
  ctx.alone = true;
  task(ctx);
  serve_waiters(ctx);
  gate_.open();
}

void Engine::run_with_key(Client& client, std::string key, Task task) {
  run_shared(client, [key = std::move(key), task = std::move(task)](Context& ctx) {
    if (ctx.engine.out_of_memory()) make_room(ctx);
    const auto lock = ctx.lock_stripe(Keyspace::stripe_of(hash_key(key)));
    task(ctx);
  });
}

void Engine::tick(Worker& worker) {
  run_shared(*worker.housekeeper, [this, &worker](Context& ctx) {
    const bool behind = !pause_.holds_writes(ctx.now) && sweep_stripes(ctx);
    if (out_of_memory()) make_room(ctx);
    tracking_->enforce_limit(ctx);
    tracking_->send_collected();
    worker.measure_rate();
    memory::publish();
    diagnostics_->note_memory(memory::used());
    // A sweep is one short slice. When there is more to do, clients get the time in between.
    const auto rest = sweep_slice * (11 - config_.active_expire_effort) / 5;
    const auto period = std::chrono::microseconds(1s) / config_.ticks_a_second();
    worker.ticker.after(behind ? rest : period, [this, &worker] { tick(worker); });
  });
}

}  // namespace seawall::backend
