#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/engine/worker.h"
#include "backend/messaging/interests.h"
#include "wire/headroom.h"
#include "wire/session/admission.h"

namespace seawall::backend {
namespace {

Outcome multi(Context& ctx, Arguments /*args*/, Reply& out) {
  if (ctx.client.activity.in_transaction()) return Error("ERR MULTI calls can not be nested");
  ctx.client.activity.queued = 0;
  out.ok();
  return done;
}

Outcome discard(Context& ctx, Arguments /*args*/, Reply& out) {
  if (!ctx.client.activity.in_transaction()) return Error("ERR DISCARD without MULTI");
  end_transaction(ctx.engine, ctx.client);
  out.ok();
  return done;
}

bool watch_is_broken(Context& ctx, const Watch& watch) {
  // Looking at a key that has expired since drops it, which breaks the watch.
  for (const auto& [db, key] : watch.keys) ctx.in_database(db).peek(key);
  return watch.broken;
}

/// The user's permissions may have changed since the request was queued.
bool still_allowed(Context& ctx, const wire::Request& request, Reply& out) {
  const auto denial = wire::check_access(ctx.client, request, "multi");
  if (!denial) return true;
  using Reason = wire::Denial::Reason;
  const std::string error = fmt::format(
      "NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC "
      "call. This command is no longer allowed for the following reason: no permission to {}",
      denial->reason == Reason::command ? "execute the command or subcommand"
      : denial->reason == Reason::key   ? "touch the specified keys"
                                        : "access one of the channels used as arguments");
  out.error(error);
  ctx.worker.count_error(error, request.command);
  return false;
}

void run_queued(Context& ctx, Transaction& transaction, Reply& out) {
  constexpr size_t large_reply = size_t{1} << 20;
  const size_t start = out.mark();
  out.array(transaction.size());
  ctx.in_transaction = true;
  for (const wire::Request& request : transaction.requests()) {
    // The transaction must run to its end, even if its reply has to go.
    if (out.mark() > large_reply &&
        !wire::has_headroom(2 * out.buffer().capacity(), wire::Claim::buffer)) [[unlikely]] {
      ctx.client.kill("the process has no memory left for the reply to its transaction");
      out.rewind(start);
    }
    if (!still_allowed(ctx, request, out)) continue;
    ctx.key_hash = request.key_hash;
    if (ctx.key_hash != 0) ctx.hashed_key = request.args[1];
    std::ignore = ctx.engine.invoke(ctx, request, out);
  }
  ctx.in_transaction = false;
}

Outcome exec(Context& ctx, Arguments /*args*/, Reply& out) {
  if (!ctx.client.activity.in_transaction()) return Error("ERR EXEC without MULTI");
  Session& session = Session::of(ctx.client);
  const bool failed = session.transaction.failed;
  if (session.watch && watch_is_broken(ctx, *session.watch)) {
    out.null_array();
  } else if (!failed) {
    run_queued(ctx, session.transaction, out);
  }
  end_transaction(ctx.engine, ctx.client);
  if (failed) return Error("EXECABORT Transaction discarded because of previous errors.");
  return done;
}

Outcome watch(Context& ctx, Arguments args, Reply& out) {
  if (ctx.client.activity.in_transaction()) return Error("ERR WATCH inside MULTI is not allowed");
  while (args.more()) TRY(watch_key(ctx, args.next()));
  out.ok();
  return done;
}

Outcome unwatch(Context& ctx, Arguments /*args*/, Reply& out) {
  unwatch_keys(ctx.engine, ctx.client);
  out.ok();
  return done;
}

}  // namespace

Family transaction_commands() {
  static constexpr Binding bindings[] = {{"multi", multi},
                                         {"exec", exec},
                                         {"discard", discard},
                                         {"watch", watch},
                                         {"unwatch", unwatch}};
  return bindings;
}

}  // namespace seawall::backend
