#include "backend/engine/info_sections.h"
#include "backend/sentinel/commands.h"
#include "backend/sentinel/records.h"
#include "wire/session/server.h"

namespace seawall::backend::sentinel {
namespace {

Status my_id(Station& station, Arguments /*args*/, Reply& out) {
  out.bulk(station.sentinel.id);
  return {};
}

Status primaries(Station& station, Arguments /*args*/, Reply& out) {
  out.array(station.sentinel.groups().size());
  for (const auto& [name, group] : station.sentinel.groups())
    write_record(group, group.primary(), out);
  return {};
}

Status primary(Station& station, Arguments args, Reply& out) {
  const Group& group = *TRY(named_group(station, args));
  write_record(group, group.primary(), out);
  return {};
}

Status primary_address(Station& station, Arguments args, Reply& out) {
  const Result<Group*> group = named_group(station, args);
  if (!group.ok()) {
    out.null_array();
    return {};
  }
  const Address& address = (*group)->primary().address;
  out.array(2);
  out.bulk(station.sentinel.shown(address));
  out.bulk_integer(address.port);
  return {};
}

Status replicas(Station& station, Arguments args, Reply& out) {
  const Group& group = *TRY(named_group(station, args));
  const size_t mark = out.mark();
  size_t count = 0;
  for (const auto& node : group.nodes()) {
    if (node->is_primary() || (node->report && !node->report->announced)) continue;
    write_record(group, *node, out);
    ++count;
  }
  out.array_at(mark, count);
  return {};
}

Status sentinels(Station& station, Arguments args, Reply& out) {
  const Group& group = *TRY(named_group(station, args));
  out.array(group.fellows().size());
  for (const auto& fellow : group.fellows()) write_record(group, *fellow, out);
  return {};
}

Status check_quorum(Station& station, Arguments args, Reply& out) {
  const Group& group = *TRY(named_group(station, args));
  const size_t usable = group.election.usable();
  std::string lacks;
  if (usable < static_cast<size_t>(group.options.quorum)) {
    lacks = "Not enough available Sentinels to reach the specified quorum for this master";
  }
  if (usable < group.election.majority()) {
    lacks += lacks.empty() ? "" : ". ";
    lacks += "Not enough available Sentinels to reach the majority and authorize a failover";
  }
  if (!lacks.empty()) return fail("NOQUORUM {} usable Sentinels. {}", usable, lacks);
  out.status(fmt::format("OK {} usable Sentinels. Quorum and failover authorization can be reached",
                         usable));
  return {};
}

void write_cached_info(const Group& group, const Node& node, Reply& out) {
  out.array(2);
  out.integer(node.report ? group.now() - node.reported : 0);
  node.report ? out.bulk(node.info) : out.null();
}

Status info_cache(Station& station, Arguments args, Reply& out) {
  const wire::Args names = args.rest();
  const size_t mark = out.mark();
  size_t count = 0;
  for (const auto& [name, group] : station.sentinel.groups()) {
    if (std::find(names.begin(), names.end(), name) == names.end()) continue;
    out.bulk(name);
    out.array(group.nodes().size());
    write_cached_info(group, group.primary(), out);
    for (const auto& node : group.nodes()) {
      if (!node->is_primary()) write_cached_info(group, *node, out);
    }
    count += 2;
  }
  out.array_at(mark, count);
  return {};
}

Status pending_scripts(Station& station, Arguments /*args*/, Reply& out) {
  const Millis now = station.sentinel.world.now();
  out.array(station.scripts.jobs().size());
  for (const ScriptQueue::Job& job : station.scripts.jobs()) {
    out.map(5);
    out.bulk("argv");
    out.array(job.command.size());
    for (const std::string& word : job.command) out.bulk(word);
    out.bulk("flags");
    out.bulk(job.pid ? "running" : "scheduled");
    out.bulk("pid");
    out.bulk_integer(job.pid);
    out.bulk(job.pid ? "run-time" : "run-delay");
    out.bulk_integer(job.pid ? now - job.start : std::max<Millis>(job.start - now, 0));
    out.bulk("retry-num");
    out.bulk_integer(job.runs);
  }
  return {};
}

Status role(Station& station, Arguments /*args*/, Reply& out) {
  out.array(2);
  out.bulk("sentinel");
  out.array(station.sentinel.groups().size());
  for (const auto& [name, group] : station.sentinel.groups()) out.bulk(name);
  return {};
}

void describe_sentinel(const Station& station, InfoPage& page) {
  const Sentinel& sentinel = station.sentinel;
  const std::optional<Millis> tilted = sentinel.tilted_since();
  page.add("sentinel_masters", sentinel.groups().size());
  page.add("sentinel_tilt", +sentinel.is_tilted());
  page.add("sentinel_tilt_since_seconds", tilted ? (sentinel.world.now() - *tilted) / 1000 : -1);
  page.add("sentinel_running_scripts", station.scripts.running());
  page.add("sentinel_scripts_queue_length", station.scripts.jobs().size());
  page.add("sentinel_simulate_failure_flags",
           station.crash_after_election + 2 * station.crash_after_promotion);
  size_t index = 0;
  for (const auto& [name, group] : sentinel.groups()) {
    const Node& node = group.primary();
    const char* const down = group.election.agreed_since ? "odown" : "sdown";
    page.add(fmt::format("master{}", index++),
             fmt::format("name={},status={},address={}:{},slaves={},sentinels={}", name,
                         node.is_down() ? down : "ok", sentinel.shown(node.address),
                         node.address.port, group.nodes().size() - 1, group.fellows().size() + 1));
  }
}

Status info(Station& station, Arguments args, Reply& out) {
  const AskedSections asked(args.rest());
  InfoPage page;
  if (asked.begin(page, "Server")) {
    describe_process(page, station.server, station.sentinel.id, station.started);
    page.add("config_file", station.config.file);
  }
  if (asked.begin(page, "Clients")) {
    page.add("connected_clients", station.server.connected());
    page.add("maxclients", station.config.maxclients);
  }
  if (asked.begin(page, "Stats")) {
    const wire::Traffic traffic = station.server.traffic();
    page.add("total_connections_received", traffic.connections);
    page.add("total_net_input_bytes", traffic.bytes_in);
    page.add("total_net_output_bytes", traffic.bytes_out);
    page.add("rejected_connections", traffic.refused);
    page.add("pubsub_channels", station.pubsub.count(Topic::channel));
    page.add("pubsub_patterns", station.pubsub.count(Topic::pattern));
  }
  if (asked.begin(page, "CPU")) describe_cpu(page);
  if (asked.begin(page, "Sentinel")) describe_sentinel(station, page);
  out.bulk(page.text);
  return {};
}

}  // namespace

std::span<const Binding> query_commands() {
  static constexpr Binding bindings[] = {{"sentinel|myid", my_id},
                                         {"sentinel|masters", primaries},
                                         {"sentinel|master", primary},
                                         {"sentinel|get-master-addr-by-name", primary_address},
                                         {"sentinel|replicas", replicas},
                                         {"sentinel|slaves", replicas},
                                         {"sentinel|sentinels", sentinels},
                                         {"sentinel|ckquorum", check_quorum},
                                         {"sentinel|info-cache", info_cache},
                                         {"sentinel|pending-scripts", pending_scripts},
                                         {"role", role},
                                         {"info", info}};
  return bindings;
}

}  // namespace seawall::backend::sentinel
