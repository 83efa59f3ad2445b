#include "backend/engine/expiry.h"

#include "backend/engine/engine.h"
#include "backend/engine/worker.h"

namespace seawall::backend {
namespace {

/// A little of the work that a table needs, so that its lock is soon free again. Returns whether
/// there may be more.
bool tend(Context ctx, size_t stripe, std::vector<Entry*>& expired) {
  const auto lock = ctx.lock_stripe(stripe);
  Table& table = ctx.keyspace.table(ctx.db, stripe);
  if (table.resize_step()) return true;
  expired.clear();
  // A replica waits for its primary to say what has expired.
  if (!ctx.engine.sweeps_expired_keys || ctx.config.is_replica() ||
      !table.sweep_zone(ctx.now, expired))
    return false;
  for (Entry* entry : expired) {
    constexpr size_t fields_at_once = 4096;
    entry->deadline() < ctx.now ? ctx.drop(entry, Event::expired)
                                : void(ctx.drop_expired_fields(entry, fields_at_once));
  }
  return true;
}

}  // namespace

bool sweep_stripes(Context& ctx) {
  const auto end = wire::Clock::now() + sweep_slice;
  std::vector<Entry*> expired;
  size_t& stripe = ctx.worker.next_stripe;
  for (; stripe < Keyspace::stripe_count; stripe += ctx.engine.workers().size()) {
    for (uint32_t db = 0; db < ctx.keyspace.databases_in_use(stripe); ++db) {
      while (tend(ctx.in_database(db), stripe, expired)) {
        if (wire::Clock::now() > end) return true;
      }
    }
  }
  stripe = ctx.worker.index;
  return false;
}

}  // namespace seawall::backend
