// The subcommands of MEMORY that are about the whole server.

#include "backend/commands/families.h"
#include "backend/engine/statistics.h"
#include "wire/process.h"

namespace seawall::backend {
namespace {

Outcome memory_stats(Context& ctx, Arguments /*args*/, Reply& out) {
  const MemoryUse use = memory_use(ctx);
  size_t keys = 0;
  for (uint32_t db = 0; db < ctx.keyspace.databases(); ++db) keys += ctx.keyspace.count(db).keys;
  const std::pair<std::string_view, size_t> figures[] = {
      {"peak.allocated", use.peak},
      {"total.allocated", use.used},
      {"startup.allocated", use.startup},
      {"clients.normal", use.clients},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys > 0 ? use.dataset() / keys : 0},
      {"dataset.bytes", use.dataset()}};
  out.map(std::size(figures) + 1);
  for (const auto& [name, figure] : figures) {
    out.bulk(name);
    out.integer(figure);
  }
  out.bulk("fragmentation");
  out.real(use.fragmentation());
  return done;
}

Outcome memory_doctor(Context& ctx, Arguments /*args*/, Reply& out) {
  const MemoryUse use = memory_use(ctx);
  out.verbatim(fmt::format(
      "The store holds {} bytes and has held {}. Clients' buffers hold {}. The process has {} "
      "resident; MEMORY PURGE gives unused pages back at once.\n",
      use.used, use.peak, use.clients, use.resident));
  return done;
}

Outcome memory_purge(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  wire::purge_heap();
  out.ok();
  return done;
}

Outcome malloc_stats(Context& /*ctx*/, Arguments /*args*/, Reply& out) {
  out.verbatim(wire::describe_heap());
  return done;
}

}  // namespace

Family memory_commands() {
  static constexpr Binding bindings[] = {{"memory|stats", memory_stats},
                                         {"memory|doctor", memory_doctor},
                                         {"memory|purge", memory_purge},
                                         {"memory|malloc-stats", malloc_stats}};
  return bindings;
}

}  // namespace seawall::backend
