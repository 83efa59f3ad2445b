#include <unistd.h>

#include "backend/cluster/cluster.h"
#include "backend/commands/families.h"
#include "backend/config/directive.h"
#include "backend/engine/diagnostics.h"
#include "backend/engine/engine.h"
#include "backend/engine/info_sections.h"
#include "backend/engine/migrations.h"
#include "backend/engine/statistics.h"
#include "backend/messaging/pubsub.h"
#include "backend/messaging/tracking.h"
#include "backend/persistence/persistence.h"
#include "backend/replication/replication.h"
#include "backend/scripting/scripting.h"
#include "wire/process.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

using Page = InfoPage;

void server_section(Context& ctx, Page& page) {
  const Diagnostics& diagnostics = ctx.engine.diagnostics();
  describe_process(page, ctx.engine.server(), diagnostics.run_id, diagnostics.started);
  page.add("hz", ctx.config.ticks_a_second());
  page.add("configured_hz", ctx.config.hz);
  page.add("config_file", ctx.config.file);
  page.add("threads", ctx.engine.server().threads());
}

void clients_section(Context& ctx, Page& page) {
  size_t connected = 0;
  size_t blocked = 0;
  size_t tracking = 0;
  size_t most_input = 0;
  size_t most_output = 0;
  for (const auto& client : ctx.engine.server().clients().all()) {
    const wire::Activity& activity = client->activity;
    connected += !client->closed() && activity.role != wire::Role::replica;
    blocked += activity.blocked && !client->closed();
    tracking += activity.tracking;
    most_input = std::max<size_t>(most_input, activity.input_bytes);
    most_output = std::max<size_t>(most_output, activity.output_bytes);
  }
  page.add("connected_clients", connected);
  const Cluster* cluster = ctx.engine.cluster();
  page.add("cluster_connections", cluster ? cluster->machine().links().size() : 0);
  page.add("maxclients", ctx.config.maxclients);
  page.add("client_recent_max_input_buffer", most_input);
  page.add("client_recent_max_output_buffer", most_output);
  page.add("blocked_clients", blocked);
  page.add("tracking_clients", tracking);
}

void add_script_memory(Scripting& scripting, Page& page) {
  auto& [scripts, functions, watchdog] = scripting;
  page.add_bytes("used_memory_lua", scripts.interpreter().bytes());
  page.add("used_memory_vm_eval", scripts.interpreter().bytes());
  page.add("used_memory_scripts_eval", scripts.bytes());
  page.add("number_of_cached_scripts", scripts.size());
  page.add("number_of_functions", functions.function_count());
  page.add("number_of_libraries", functions.library_count());
  page.add("used_memory_vm_functions", functions.interpreter().bytes());
  page.add_bytes("used_memory_vm_total",
                 scripts.interpreter().bytes() + functions.interpreter().bytes());
  page.add("used_memory_functions", functions.bytes());
  page.add_bytes("used_memory_scripts", scripts.bytes() + functions.bytes());
}

void memory_section(Context& ctx, Page& page) {
  const MemoryUse use = memory_use(ctx);
  page.add_bytes("used_memory", use.used);
  page.add_bytes("used_memory_rss", use.resident);
  page.add_bytes("used_memory_peak", use.peak);
  page.add("used_memory_startup", use.startup);
  page.add("used_memory_dataset", use.dataset());
  page.add_bytes("total_system_memory", sysconf(_SC_PHYS_PAGES) * getpagesize());
  add_script_memory(ctx.engine.scripting(), page);
  page.add_bytes("maxmemory", ctx.config.maxmemory);
  page.add("maxmemory_policy", find_directive("maxmemory-policy")->access.get(ctx.config));
  page.add("mem_fragmentation_ratio", fmt::format("{:.2f}", use.fragmentation()));
  page.add("mem_not_counted_for_evict", 0);
  page.add("mem_clients_normal", use.clients);
  page.add("lazyfree_pending_objects", ctx.engine.reclaimer().pending_objects());
  page.add("lazyfreed_objects", ctx.engine.reclaimer().freed_objects());
}

void persistence_section(Context& ctx, Page& page) { ctx.engine.persistence().describe(ctx, page); }

void stats_section(Context& ctx, Page& page) {
  Engine& engine = ctx.engine;
  const wire::Traffic traffic = engine.server().traffic();
  const Worker::Counts counts = total_counts(engine);
  const Tracking::Sizes tracked = engine.tracking().sizes();
  uint64_t commands = 0;
  uint64_t rate = 0;
  for (const auto& worker : engine.workers()) {
    commands += worker->total_calls();
    rate += worker->calls_a_second;
  }
  page.add("total_connections_received", traffic.connections);
  page.add("total_commands_processed", commands);
  page.add("instantaneous_ops_per_sec", rate);
  page.add("total_net_input_bytes", traffic.bytes_in);
  page.add("total_net_output_bytes", traffic.bytes_out);
  page.add("rejected_connections", traffic.refused);
  engine.replication().describe_syncs(page);
  page.add("expired_keys", counts.expired);
  page.add("evicted_keys", counts.evicted);
  page.add("evicted_clients", traffic.evicted);
  page.add("keyspace_hits", counts.hits);
  page.add("keyspace_misses", counts.misses);
  page.add("pubsub_channels", engine.pubsub().count(Topic::channel));
  page.add("migrate_cached_sockets", engine.migrations().idle_connections());
  page.add("pubsub_patterns", engine.pubsub().count(Topic::pattern));
  page.add("pubsubshard_channels", engine.pubsub().count(Topic::shard_channel));
  page.add("tracking_total_keys", tracked.keys);
  page.add("tracking_total_items", tracked.items);
  page.add("tracking_total_prefixes", tracked.prefixes);
  page.add("total_error_replies", total_errors(engine).total);
}

void replication_section(Context& ctx, Page& page) { ctx.engine.replication().describe(ctx, page); }

void cpu_section(Context& /*ctx*/, Page& page) { describe_cpu(page); }

void command_section(Context& ctx, Page& page) {
  const ErrorTotals errors = total_errors(ctx.engine);
  for (const wire::Command& command : wire::all_commands()) {
    const CommandTotals totals = total_of(ctx, command);
    const auto rejected = errors.rejections.find(command.id);
    if (totals.calls == 0 && rejected == errors.rejections.end()) continue;
    page.add(
        fmt::format("cmdstat_{}", command.name),
        fmt::format("calls={},usec={:.0f},usec_per_call={:.2f},rejected_calls={},failed_calls={}",
                    totals.calls, totals.mean_microseconds * totals.calls, totals.mean_microseconds,
                    rejected == errors.rejections.end() ? 0 : rejected->second, totals.failed));
  }
}

void error_section(Context& ctx, Page& page) {
  for (const auto& [code, count] : total_errors(ctx.engine).by_code) {
    page.add("errorstat_" + code, fmt::format("count={}", count));
  }
}

void latency_section(Context& ctx, Page& page) {
  for (const wire::Command& command : wire::all_commands()) {
    const CommandTotals totals = total_of(ctx, command);
    if (!ctx.config.latency_tracking || totals.in_histogram == 0) continue;
    page.add(fmt::format("latency_percentiles_usec_{}", command.name),
             fmt::format("p50={:.3f},p99={:.3f},p99.9={:.3f}", totals.percentile(0.5),
                         totals.percentile(0.99), totals.percentile(0.999)));
  }
}

void keyspace_section(Context& ctx, Page& page) {
  for (uint32_t db = 0; db < ctx.keyspace.databases(); ++db) {
    const auto [keys, expiring] = ctx.keyspace.count(db);
    if (keys == 0) continue;
    page.add(fmt::format("db{}", db), fmt::format("keys={},expires={},avg_ttl={}", keys, expiring,
                                                  sample_mean_ttl(ctx.in_database(db))));
  }
}

struct Section {
  std::string_view title;
  void (*write)(Context&, Page&);
  bool by_default = true;
};

constexpr Section sections[] = {
    {"Server", server_section},
    {"Clients", clients_section},
    {"Memory", memory_section},
    {"Persistence", persistence_section},
    {"Stats", stats_section},
    {"Replication", replication_section},
    {"CPU", cpu_section},
    {"Modules", [](Context&, Page&) {}},
    {"Commandstats", command_section, false},
    {"Errorstats", error_section},
    {"Latencystats", latency_section, false},
    {"Cluster",
     [](Context& ctx, Page& page) { page.add("cluster_enabled", +ctx.config.cluster.enabled); }},
    {"Keyspace", keyspace_section},
};

Outcome info(Context& ctx, Arguments args, Reply& out) {
  const AskedSections asked(args.rest());
  Page page;
  for (const Section& section : sections) {
    if (asked.begin(page, section.title, section.by_default)) section.write(ctx, page);
  }
  if (ctx.engine.extra_info && asked.begin(page, "Protection")) {
    page.text += ctx.engine.extra_info();
  }
  out.verbatim(page.text);
  return done;
}

}  // namespace

Family info_commands() {
  static constexpr Binding bindings[] = {{"info", info}};
  return bindings;
}

}  // namespace seawall::backend
