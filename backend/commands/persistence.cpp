// Commands on the data files.

#include "backend/persistence/persistence.h"

#include "backend/commands/databases.h"
#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/persistence/recovery.h"
#include "backend/replication/replication.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

using Job = Persistence::Job;

Error already_saving() { return Error("ERR Background save already in progress"); }

// Only the client that asks has to wait.
Outcome save(Context& ctx, Arguments /*args*/, Reply& /*out*/) {
  if (ctx.engine.persistence().running() == Job::save) return already_saving();
  ctx.engine.persistence().want_save(ctx.client.shared_from_this());
  ctx.engine.tend(ctx);
  return Outcome::parked;
}

Outcome bgsave(Context& ctx, Arguments args, Reply& out) {
  const bool may_wait = args.take("schedule") || ctx.in_transaction;
  TRY(args.end());
  Persistence& persistence = ctx.engine.persistence();
  if (persistence.running() == Job::save) return already_saving();
  if (persistence.running() == Job::rewrite && !may_wait) {
    return Error(
        "ERR Another child process is active (AOF?): can't BGSAVE right now. Use BGSAVE SCHEDULE "
        "to have it start when the rewrite is over.");
  }
  persistence.want_save();
  ctx.engine.tend(ctx);
  out.status(persistence.running() == Job::save ? "Background saving started"
                                                : "Background saving scheduled");
  return done;
}

Outcome bgrewriteaof(Context& ctx, Arguments /*args*/, Reply& out) {
  Persistence& persistence = ctx.engine.persistence();
  if (persistence.running() == Job::rewrite) {
    return Error("ERR Background append only file rewriting already in progress");
  }
  persistence.want_rewrite();
  ctx.engine.tend(ctx);
  out.status(persistence.running() == Job::rewrite
                 ? "Background append only file rewriting started"
                 : "Background append only file rewriting scheduled");
  return done;
}

Outcome lastsave(Context& ctx, Arguments /*args*/, Reply& out) {
  out.integer(ctx.engine.persistence().last_save());
  return done;
}

Outcome shutdown(Context& ctx, Arguments args, Reply& /*out*/) {
  Shutdown how{.client = ctx.client.shared_from_this()};
  while (args.more()) {
    if (args.take("abort")) return Error("ERR No shutdown in progress.");
    if (how.save != false && args.take("save")) {
      how.save = true;
    } else if (how.save != true && args.take("nosave")) {
      how.save = false;
    } else if (!args.take_switch({{"now", &how.now}, {"force", &how.force}})) {
      return wire::syntax_error();
    }
  }
  if (const char* busy = ctx.engine.busy_error(); busy && how.save != false) return Error(busy);
  log::info("client {} asked for a shutdown", ctx.client.id());
  ctx.engine.plan_shutdown(std::move(how));
  return Outcome::parked;
}

}  // namespace

Status reload_data(Context& ctx, bool from_log, bool saves_first) {
  Persistence& persistence = ctx.engine.persistence();
  if (ctx.in_transaction || ctx.engine.replication().is_loading()) return Error("not now");
  if (from_log && !ctx.config.appendonly) return Error("appendonly is off");
  if (from_log || saves_first)
    TRY(from_log ? persistence.sync_log(ctx) : persistence.save_now(ctx));
  if (!from_log && !saves_first) persistence.before_replacing(ctx);
  clear_databases(ctx, std::nullopt);
  Context loading = ctx;
  const Path path = Path(ctx.config.dir) / ctx.config.dbfilename;
  if (!from_log) TRY(load_rdb_file(loading, path, rdb::Expired::keep));
  Status status = from_log ? persistence.reload_log(loading) : Status();
  ctx.client.db = ctx.db;
  return status;
}

Family persistence_commands() {
  static constexpr Binding bindings[] = {{"save", save},
                                         {"bgsave", bgsave},
                                         {"bgrewriteaof", bgrewriteaof},
                                         {"lastsave", lastsave},
                                         {"shutdown", shutdown}};
  return bindings;
}

}  // namespace seawall::backend
