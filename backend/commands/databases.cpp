// Commands on whole databases.

#include "backend/commands/databases.h"

#include "backend/commands/families.h"
#include "backend/commands/scan.h"
#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/messaging/interests.h"
#include "backend/messaging/tracking.h"
#include "backend/persistence/persistence.h"

namespace seawall::backend {
namespace {

constexpr size_t stripes = Keyspace::stripe_count;

Outcome select(Context& ctx, Arguments args, Reply& out) {
  if (ctx.config.cluster.enabled && !ctx.replaying && TRY(wire::to_integer(args[1])) != 0) {
    return Error("ERR SELECT is not allowed in cluster mode");
  }
  ctx.db = TRY(parse_database(ctx, args[1]));
  if (!ctx.in_script) ctx.client.db = ctx.db;
  out.ok();
  return done;
}

Outcome dbsize(Context& ctx, Arguments /*args*/, Reply& out) {
  out.integer(ctx.keyspace.count(ctx.db).keys);
  return done;
}

Outcome keys(Context& ctx, Arguments args, Reply& out) {
  wire::Glob pattern = TRY(parse_glob(args[1]));
  const size_t mark = out.mark();
  size_t count = 0;
  for (size_t stripe = 0; stripe < stripes; ++stripe) {
    ctx.keyspace.table(ctx.db, stripe).entries().for_each([&](const Entry* entry) {
      if (entry->deadline() < ctx.now || !pattern.matches(entry->key())) return;
      out.bulk(entry->key());
      ++count;
    });
  }
  out.array_at(mark, count);
  return done;
}

// The cursor is a stripe above a position. Its 40 bits survive clients that keep it in a double.
Outcome scan(Context& ctx, Arguments args, Reply& out) {
  const uint64_t cursor = TRY(parse_cursor(args.next()));
  ScanPage page = TRY(ScanPage::parse(args, out, true));
  const auto visit = [&](const Entry* entry) {
    const bool wanted =
        !page.type() || wire::is_word(*page.type(), wire::lower(entry->type_name()));
    if (!wanted || entry->deadline() < ctx.now) return page.skip();
    page.add(entry->key());
  };
  uint64_t stripe = (cursor >> 32) % stripes;
  auto position = static_cast<uint32_t>(cursor);
  // Empty tables are passed even when the page is full, so that the last page ends the scan.
  for (bool full = false; stripe < stripes; stripe += position == 0) {
    const auto lock = ctx.lock_stripe(stripe);
    const HashTable<Entry>& entries = ctx.keyspace.table(ctx.db, stripe).entries();
    if (full && !entries.empty()) break;
    position = entries.scan(position, visit);
    full = full || (!entries.empty() && page.full());
  }
  page.finish(stripe < stripes ? stripe << 32 | position : 0);
  return done;
}

Outcome random_key(Context& ctx, Arguments /*args*/, Reply& out) {
  // Drawing again for a while is fair to a key behind few empty stripes; going in order ends.
  constexpr size_t draws = 2 * stripes;
  constexpr int tries_a_table = 16;
  for (size_t attempt = 0; attempt < draws + stripes; ++attempt) {
    const size_t stripe = attempt < draws ? random_below(stripes) : attempt - draws;
    const auto lock = ctx.lock_stripe(stripe);
    const HashTable<Entry>& entries = ctx.keyspace.table(ctx.db, stripe).entries();
    for (int tries = 0; tries < tries_a_table && !entries.empty(); ++tries) {
      if (const Entry* entry = ctx.peek(entries.random()->key())) {
        out.bulk(entry->key());
        return done;
      }
    }
  }
  out.null();
  return done;
}

/// Empties the databases from `first` up to `end` at once. Unless they were small, their memory
/// is freed behind the scenes.
void flush(Context& ctx, uint32_t first, uint32_t end) {
  constexpr size_t freed_at_once = 1024;
  size_t all_keys = 0;
  for (uint32_t db = 0; db < ctx.keyspace.databases(); ++db)
    all_keys += ctx.keyspace.count(db).keys;
  const size_t all_bytes = memory::used() - ctx.keyspace.fixed_bytes();
  for (uint32_t db = first; db < end; ++db) {
    Context emptied = ctx.in_database(db);
    const size_t keys = ctx.keyspace.count(db).keys;
    if (keys == 0) continue;
    ctx.engine.interests().database_changing(emptied);
    auto tables = std::make_shared<Snapshot::Tables>();
    for (size_t stripe = 0; stripe < stripes; ++stripe) {
      ctx.keyspace.table(db, stripe).swap((*tables)[stripe]);
    }
    const auto bytes = static_cast<size_t>(1.0 * all_bytes * keys / all_keys);
    ctx.worker.counts.changes += keys;
    if (ctx.keyspace.snapshot) ctx.keyspace.snapshot->adopt(db, tables);
    if (keys <= freed_at_once && all_bytes < freed_at_once << 10) continue;
    ctx.engine.reclaimer().add(keys, bytes, [last = std::move(tables)]() mutable { last.reset(); });
  }
}

void tell_of_new_keys(Context& ctx, std::optional<uint32_t> db) {
  ctx.engine.tracking().invalidate_all(ctx.engine.interests());
  if (KeyObserver* observer = ctx.engine.observer()) observer->flushed(ctx.client, db);
}

template <bool all>
Outcome flush_command(Context& ctx, Arguments args, Reply& out) {
  if (!has_only_flush_mode(args)) return wire::syntax_error();
  clear_databases(ctx, all ? std::nullopt : std::optional(ctx.db));
  ctx.count_change();
  if (all) ctx.engine.persistence().after_flush(ctx);
  out.ok();
  return done;
}

Outcome swapdb(Context& ctx, Arguments args, Reply& out) {
  const int64_t first = TRY(args.integer(INT_MIN, INT_MAX, "ERR invalid first DB index"));
  const int64_t second = TRY(args.integer(INT_MIN, INT_MAX, "ERR invalid second DB index"));
  Context one = ctx.in_database(TRY(to_database(ctx, first)));
  Context other = ctx.in_database(TRY(to_database(ctx, second)));
  out.ok();
  if (one.db == other.db) return done;
  ctx.engine.interests().database_changing(one, other.db);
  ctx.engine.interests().database_changing(other, one.db);
  for (size_t stripe = 0; stripe < stripes; ++stripe) {
    ctx.keyspace.table(one.db, stripe).swap(ctx.keyspace.table(other.db, stripe));
    ctx.keyspace.note_use(std::max(one.db, other.db), stripe);
  }
  if (ctx.keyspace.snapshot) ctx.keyspace.snapshot->swap(one.db, other.db);
  ctx.count_change();
  tell_of_new_keys(ctx, one.db);
  if (KeyObserver* observer = ctx.engine.observer()) observer->flushed(ctx.client, other.db);
  return done;
}

}  // namespace

void clear_databases(Context& ctx, std::optional<uint32_t> db) {
  flush(ctx, db.value_or(0), db ? *db + 1 : ctx.keyspace.databases());
  tell_of_new_keys(ctx, db);
}

void replace_databases(Context& ctx, Keyspace& loaded) {
  for (size_t stripe = 0; stripe < stripes; ++stripe) {
    for (uint32_t db = 0; db < loaded.databases_in_use(stripe); ++db) {
      ctx.keyspace.table(db, stripe).swap(loaded.table(db, stripe));
      ctx.keyspace.note_use(db, stripe);
    }
  }
  for (uint32_t db = 0; db < ctx.keyspace.databases(); ++db) {
    Context filled = ctx.in_database(db);
    if (ctx.keyspace.count(db).keys > 0) ctx.engine.interests().database_changing(filled);
  }
  tell_of_new_keys(ctx, std::nullopt);
}

Family database_commands() {
  static constexpr Binding bindings[] = {{"select", select},
                                         {"dbsize", dbsize},
                                         {"keys", keys},
                                         {"scan", scan},
                                         {"randomkey", random_key},
                                         {"flushdb", flush_command<false>},
                                         {"flushall", flush_command<true>},
                                         {"swapdb", swapdb}};
  return bindings;
}

}  // namespace seawall::backend
