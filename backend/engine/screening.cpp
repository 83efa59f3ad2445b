// The reasons for which the engine refuses, holds or queues a request instead of running it.

#include "backend/cluster/routing.h"
#include "backend/engine/engine.h"
#include "backend/engine/eviction.h"
#include "backend/engine/migrations.h"
#include "backend/engine/room.h"
#include "backend/engine/session.h"
#include "backend/engine/worker.h"
#include "backend/messaging/interests.h"
#include "backend/persistence/persistence.h"
#include "backend/replication/replication.h"
#include "backend/scripting/scripting.h"
#include "wire/commands/table.h"
#include "wire/headroom.h"

namespace seawall::backend {
namespace {

using wire::Client;
using wire::command_id;
using wire::Progress;
using wire::Request;
namespace flag = wire::flag;

bool controls_transaction(const wire::Command& command) {
  switch (command.id) {
    case command_id("multi"):
    case command_id("exec"):
    case command_id("discard"):
    case command_id("watch"):
    case command_id("quit"):
    case command_id("reset"): return true;
    default: return false;
  }
}

/// The flags of what the request would run: for EXEC, of the queued commands too.
uint32_t flags_of(Context& ctx, const Request& request) {
  if (request.command->id != command_id("exec")) return ctx.engine.scripting().flags_of(request);
  return request.command->flags | Session::of(ctx.client).transaction.flags;
}

/// Unlike other refusals, this is EXEC's own reply too, for the client to try the transaction
/// there.
Progress redirect(Context& ctx, const Request& request, const cluster::Verdict& verdict) {
  const std::string error = verdict.error(ctx, ctx.client);
  if (request.command->id != command_id("exec")) {
    ctx.engine.reject(ctx.client, request, error);
    return Progress::done;
  }
  ctx.client.activity.asking = false;
  end_transaction(ctx.engine, ctx.client);
  ctx.client.reply().error(error);
  ctx.worker.count_error(error, request.command);
  return Progress::done;
}

}  // namespace

std::optional<Progress> Engine::screen(Context& ctx, const Request& request) {
  Client& client = ctx.client;
  const wire::Command& command = *request.command;
  // Tools go on to their next order at once, when the last has just made this node a replica.
  if (cluster_ && replication_->is_loading() && command.name.starts_with("cluster|") &&
      !command.is(flag::loading)) {
    return hold_paused(ctx, 10);
  }
  // A redirection comes before the errors that the right node would not give.
  if (cluster_ && (hindered_ != 0 || client.activity.in_transaction() || out_of_memory())) {
    const cluster::Verdict verdict = cluster::route(ctx, request, flags_of(ctx, request), false);
    if (verdict.refuses()) return redirect(ctx, request, verdict);
  }
  if (const std::string error = objection(ctx, request); !error.empty()) {
    reject(client, request, error);
    return Progress::done;
  }
  // Making room may have evicted a key that this client tracks, which it must hear first.
  client.take_pushes();
  if (pause_.holds_writes(ctx.now) &&
      (pause_.reads_too || (flags_of(ctx, request) & (flag::write | flag::may_replicate)))) {
    return hold_paused(ctx, pause_.until - ctx.now);
  }
  if (persistence_->is_congested() &&
      flags_of(ctx, request) & (flag::write | flag::may_replicate)) {
    return hold_paused(ctx, 1);
  }
  if (!client.activity.in_transaction() || controls_transaction(command)) return std::nullopt;
  queue(client, request);
  return Progress::done;
}

std::optional<Progress> Engine::screen_keys(Context& ctx, const Request& request) {
  const uint32_t flags = flags_of(ctx, request);
  if (migrations_->any() && flags & (flag::write | flag::may_replicate) &&
      migrations_->holds(ctx, request)) {
    return hold_paused(ctx, 1);
  }
  if (!cluster_) return std::nullopt;
  const cluster::Verdict verdict = cluster::route(ctx, request, flags, true);
  if (verdict.refuses()) return redirect(ctx, request, verdict);
  if (verdict.kind == cluster::Verdict::Kind::hold) return hold_paused(ctx, 1);
  cluster::spend_asking(ctx.client, *request.command);
  return std::nullopt;
}

std::string Engine::objection(Context& ctx, const Request& request) {
  Client& client = ctx.client;
  const wire::Command& command = *request.command;
  const bool queuing = client.activity.in_transaction() && !controls_transaction(command);
  if (!serves(command) && command.subcommands > 0) {
    return wire::unknown_command_error(
        {.command = &wire::all_commands()[wire::unknown_command_id], .args = request.args});
  }
  if (!serves(command) || (command.subcommands > 0 && request.args.size() > 1)) {
    return wire::unknown_command_error(request);
  }
  if (command.id == command_id("debug") && !permits(config_.enable_debug_command, client)) {
    return "ERR DEBUG command not allowed. Set enable-debug-command to \"local\" or \"yes\" in the "
           "configuration file, and restart the server.";
  }
  if (queuing && command.is(flag::no_multi)) return "ERR Command not allowed inside a transaction";
  if (hindered_ != 0) {
    if (const Status status = check_hindrances(flags_of(ctx, request)); !status.ok())
      return status.message();
  }
  // Queuing takes memory too, whatever the command.
  if (out_of_memory() && !make_room(ctx) && (queuing || flags_of(ctx, request) & flag::denyoom)) {
    return std::string(out_of_memory_error);
  }
  if (client.activity.subscribed() && client.protocol == wire::Protocol::resp2) {
    return wire::subscriber_objection(command);
  }
  return {};
}

Status Engine::check_hindrances(uint32_t flags) const {
  TRY(replication_->check_readable(config_, flags));
  return flags & flag::write ? check_writable() : Status();
}

void Engine::reject(Client& client, const Request& request, std::string_view error) {
  std::string abort;
  if (request.command->id == command_id("exec")) {
    end_transaction(*this, client);
    error.remove_prefix(error.starts_with("ERR ") ? 4 : 0);
    error = abort = fmt::format("EXECABORT Transaction discarded because of: {}", error);
  } else if (client.activity.in_transaction()) {
    Session::of(client).transaction.failed = true;
  }
  if (!client.activity.in_transaction()) client.activity.asking = false;
  client.reply().error(error);
  workers_[client.loop().index()]->count_error(error, request.command);
}

void Engine::queue(Client& client, const Request& request) {
  Transaction& transaction = Session::of(client).transaction;
  if (transaction.bytes() > Transaction::max_bytes) {
    return reject(client, request, "ERR the transaction is larger than 1 GB");
  }
  if (wire::memory_is_capped) {
    // Its storage doubles.
    size_t bytes = transaction.bytes();
    for (const std::string_view word : request.args)
      bytes += word.size() + sizeof(std::string_view);
    if (!wire::has_headroom(2 * bytes, wire::Claim::buffer))
      return reject(client, request, no_room().message());
  }
  if (!transaction.failed) transaction.add(request, scripting_->flags_of(request));
  ++client.activity.queued;
  client.reply().status("QUEUED");
}

Progress Engine::hold_paused(Context& ctx, int64_t milliseconds) {
  constexpr int64_t longest_timer = 3'600'000;
  ctx.client.activity.blocked = true;
  ctx.worker.paused.push_back(ctx.client.shared_from_this());
  ctx.worker.pause_end.after(std::chrono::milliseconds(std::min(milliseconds, longest_timer)),
                             [this] { release_paused(); });
  return Progress::stalled;
}

void Engine::release_paused() {
  for (const auto& owned : workers_) {
    owned->loop.post([&worker = *owned] {
      for (const auto& client : std::exchange(worker.paused, {})) {
        client->activity.blocked = false;
        client->resume();
      }
    });
  }
}

}  // namespace seawall::backend
