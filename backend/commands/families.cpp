#include "backend/commands/families.h"

#include "backend/commands/context.h"
#include "wire/session/handlers.h"

namespace seawall::backend {
namespace {

constexpr Family (*families[])() = {
    string_commands,
    key_commands,
    expiry_commands,
    database_commands,
    transaction_commands,
    pubsub_commands,
    client_commands,
    lcs_commands,
    config_commands,
    info_commands,
    diagnostic_commands,
    memory_commands,
    server_commands,
    persistence_commands,
    replication_commands,
    cluster_order_commands,
    cluster_report_commands,
    hash_expiry_commands,
    script_commands,
    function_commands,
    bitmap_commands,
    dump_commands,
    migrate_commands,
    filter_commands,
    geo_commands,
    geo_search_commands,
    hash_commands,
    hyperloglog_commands,
    list_commands,
    list_pop_commands,
    set_algebra_commands,
    set_commands,
    sort_commands,
    sorted_set_algebra_commands,
    sorted_set_commands,
    sorted_set_range_commands,
    stream_commands,
    stream_group_commands,
    stream_info_commands,
    stream_pending_commands,
    stream_read_commands,
};

Outcome run_in_session(Context& ctx, Arguments args, Reply& out) {
  return wire::session_handler(args.command())(ctx.client, args, out);
}

Outcome not_clustered(Context& /*ctx*/, Arguments /*args*/, Reply& /*out*/) {
  return Error("ERR This instance has cluster support disabled");
}

Outcome not_in_cluster(Context& /*ctx*/, Arguments args, Reply& /*out*/) {
  const std::string_view name = args.command().name;
  if (name == "failover") {
    return Error("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
  }
  if (name.ends_with("of")) return Error("ERR REPLICAOF not allowed in cluster mode.");
  return fail("ERR {} is not allowed in cluster mode", wire::upper(name));
}

bool needs_cluster(std::string_view name) {
  return name.starts_with("cluster|") || name == "asking" || name == "readonly" ||
         name == "readwrite";
}

}  // namespace

std::vector<Handler> bind_handlers(bool in_cluster) {
  std::vector<Handler> handlers(wire::all_commands().size());
  for (const wire::Command& command : wire::all_commands()) {
    if (command.name.starts_with("sentinel")) continue;
    // A container only ever runs if it is valid by itself, as COMMAND is.
    if (wire::session_handler(command) || command.subcommands > 0) {
      handlers[command.id] = run_in_session;
    }
  }
  for (const auto family : families) {
    for (const auto& [name, handler] : family()) handlers[wire::command_named(name)->id] = handler;
  }
  for (const wire::Command& command : wire::all_commands()) {
    if (!in_cluster && needs_cluster(command.name)) handlers[command.id] = not_clustered;
  }
  if (!in_cluster) return handlers;
  for (const std::string_view name : {"move", "replicaof", "slaveof", "swapdb", "failover"}) {
    handlers[wire::command_named(name)->id] = not_in_cluster;
  }
  return handlers;
}

}  // namespace seawall::backend
