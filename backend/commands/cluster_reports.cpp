// The CLUSTER subcommands that tell how things stand.

#include "backend/cluster/nodes_text.h"
#include "backend/cluster/routing.h"
#include "backend/cluster/slot_keys.h"
#include "backend/commands/cluster.h"
#include "backend/commands/families.h"
#include "backend/engine/info_page.h"
#include "backend/replication/replication.h"
#include "wire/reply_map.h"

namespace seawall::backend {
namespace {

using namespace cluster;

bool has_tls(const Context& ctx) { return ctx.client.endpoints().is_tls; }

uint64_t offset_of(const Context& ctx, const Node& node) {
  if (&node != &view_of(ctx).me()) return node.offset;
  const auto position = ctx.engine.replication().position();
  return position ? position->offset : 0;
}

void add_traffic(InfoPage& page, const Bus::Counts& counts, std::string_view way) {
  uint64_t total = 0;
  for (size_t type = 0; type < counts.size(); ++type) {
    const uint64_t count = counts[type];
    total += count;
    if (count == 0) continue;
    page.add(fmt::format("cluster_stats_messages_{}_{}", Message::type_names[type], way), count);
  }
  page.add(fmt::format("cluster_stats_messages_{}", way), total);
}

Outcome info(Context& ctx, Arguments /*args*/, Reply& out) {
  Cluster& cluster = *ctx.engine.cluster();
  const View& view = cluster.view();
  size_t sound = 0;
  size_t suspected = 0;
  size_t failed = 0;
  for (const auto& [id, node] : view) {
    (node.failed ? failed : node.suspected ? suspected : sound) += node.owned;
  }
  InfoPage page;
  page.add("cluster_state", cluster.machine().is_up() ? "ok" : "fail");
  page.add("cluster_slots_assigned", sound + suspected + failed);
  page.add("cluster_slots_ok", sound);
  page.add("cluster_slots_pfail", suspected);
  page.add("cluster_slots_fail", failed);
  page.add("cluster_known_nodes", view.size());
  page.add("cluster_size", view.voters());
  page.add("cluster_current_epoch", view.current_epoch);
  page.add("cluster_my_epoch", view.my_shard().config_epoch);
  add_traffic(page, cluster.bus().sent, "sent");
  add_traffic(page, cluster.bus().received, "received");
  page.add("total_cluster_links_buffer_limit_exceeded", cluster.bus().overflows.load());
  out.verbatim(page.text);
  return done;
}

Outcome my_id(Context& ctx, Arguments /*args*/, Reply& out) {
  out.bulk(view_of(ctx).me().id.text());
  return done;
}

Outcome nodes(Context& ctx, Arguments /*args*/, Reply& out) {
  const View& view = view_of(ctx);
  std::string text;
  for (const auto& [id, node] : view) text += describe_node(view, node, has_tls(ctx)) + '\n';
  out.verbatim(text);
  return done;
}

Outcome replicas(Context& ctx, Arguments args, Reply& out) {
  const Node* primary = TRY(named_node(ctx, args.next()));
  if (primary->is_replica) return Error("ERR The specified node is not a master");
  const std::vector<const Node*> found = view_of(ctx).replicas_of(*primary);
  out.array(found.size());
  for (const Node* replica : found) out.bulk(describe_node(view_of(ctx), *replica, has_tls(ctx)));
  return done;
}

void write_server(const Context& ctx, const Node& node, Reply& out) {
  const EndpointType preferred = ctx.config.cluster.endpoint_type;
  out.array(4);
  preferred == EndpointType::unknown ? out.null() : out.bulk(endpoint_of(node, ctx.config));
  out.integer(port_for(node.address, has_tls(ctx)));
  out.bulk(node.id.text());
  wire::ReplyMap others(out);
  if (preferred != EndpointType::ip) others.add("ip").bulk(node.address.ip);
  if (preferred != EndpointType::hostname && !node.hostname.empty()) {
    others.add("hostname").bulk(node.hostname);
  }
}

Outcome slots(Context& ctx, Arguments /*args*/, Reply& out) {
  const View& view = view_of(ctx);
  std::vector<SlotRange> ranges;
  std::map<const Node*, std::vector<const Node*>> readable;
  for (const auto& [id, node] : view) {
    if (node.is_voter()) {
      const std::vector<SlotRange> own = node.slots.ranges();
      ranges.insert(ranges.end(), own.begin(), own.end());
    } else if (node.primary && !node.failed && offset_of(ctx, node) != 0) {
      readable[node.primary].push_back(&node);
    }
  }
  std::sort(ranges.begin(), ranges.end(),
            [](SlotRange one, SlotRange other) { return one.first < other.first; });
  out.array(ranges.size());
  for (const auto [first, last] : ranges) {
    const Node* owner = view.owner(first);
    out.array(3 + readable[owner].size());
    out.integer(first);
    out.integer(last);
    write_server(ctx, *owner, out);
    for (const Node* replica : readable[owner]) write_server(ctx, *replica, out);
  }
  return done;
}

void write_member(const Context& ctx, const Node& node, Reply& out) {
  const bool tls = ctx.config.tls_cluster;
  const uint16_t plain_port = tls ? node.address.plain_port : node.address.port;
  const uint64_t offset = offset_of(ctx, node);
  wire::ReplyMap fields(out);
  fields.add("id").bulk(node.id.text());
  if (plain_port != 0) fields.add("port").integer(plain_port);
  if (tls) fields.add("tls-port").integer(node.address.port);
  fields.add("ip").bulk(node.address.ip);
  fields.add("endpoint").bulk(endpoint_of(node, ctx.config));
  if (!node.hostname.empty()) fields.add("hostname").bulk(node.hostname);
  fields.add("role").bulk(node.is_replica ? "replica" : "master");
  fields.add("replication-offset").integer(static_cast<int64_t>(offset));
  fields.add("health").bulk(node.failed                      ? "fail"
                            : node.is_replica && offset == 0 ? "loading"
                                                             : "online");
}

Outcome shards(Context& ctx, Arguments /*args*/, Reply& out) {
  const size_t mark = out.mark();
  size_t count = 0;
  for (const auto& [id, node] : view_of(ctx)) {
    if (node.is_replica || node.in_handshake) continue;
    ++count;
    wire::ReplyMap shard(out);
    const std::vector<SlotRange> ranges = node.slots.ranges();
    shard.add("slots").array(2 * ranges.size());
    for (const auto [first, last] : ranges) {
      out.integer(first);
      out.integer(last);
    }
    const std::vector<const Node*> followers = view_of(ctx).replicas_of(node);
    shard.add("nodes").array(1 + followers.size());
    write_member(ctx, node, out);
    for (const Node* replica : followers) write_member(ctx, *replica, out);
  }
  out.array_at(mark, count);
  return done;
}

Outcome links(Context& ctx, Arguments /*args*/, Reply& out) {
  Cluster& cluster = *ctx.engine.cluster();
  const size_t mark = out.mark();
  size_t count = 0;
  for (const auto& [id, link] : cluster.machine().links()) {
    if (!link.node) continue;
    ++count;
    const auto [unsent, capacity] = cluster.bus().output_of(id);
    wire::ReplyMap fields(out);
    fields.add("direction").bulk(link.inbound ? "from" : "to");
    fields.add("node").bulk(link.node->id.text());
    fields.add("create-time").integer(link.opened_at);
    fields.add("events").bulk(unsent > 0 ? "rw" : "r");
    fields.add("send-buffer-allocated").integer(static_cast<int64_t>(capacity));
    fields.add("send-buffer-used").integer(static_cast<int64_t>(unsent));
  }
  out.array_at(mark, count);
  return done;
}

Outcome count_failure_reports(Context& ctx, Arguments args, Reply& out) {
  const Node* node = TRY(named_node(ctx, args.next()));
  out.integer(static_cast<int64_t>(ctx.engine.cluster()->machine().count_reports(*node)));
  return done;
}

Outcome key_slot(Context& /*ctx*/, Arguments args, Reply& out) {
  out.integer(wire::slot_of(args.next()));
  return done;
}

Outcome count_keys(Context& ctx, Arguments args, Reply& out) {
  const int64_t slot = TRY(args.integer());
  if (slot < 0 || slot >= slot_count) return Error("ERR Invalid slot");
  out.integer(static_cast<int64_t>(count_keys_in_slot(ctx, slot)));
  return done;
}

Outcome get_keys(Context& ctx, Arguments args, Reply& out) {
  const int64_t slot = TRY(args.integer());
  const int64_t limit = TRY(args.integer());
  if (slot < 0 || slot >= slot_count || limit < 0) {
    return Error("ERR Invalid slot or number of keys");
  }
  const std::vector<std::string> keys = keys_in_slot(ctx, slot, limit);
  out.array(keys.size());
  for (const std::string& key : keys) out.bulk(key);
  return done;
}

}  // namespace

Family cluster_report_commands() {
  static constexpr Binding bindings[] = {{"cluster|info", info},
                                         {"cluster|myid", my_id},
                                         {"cluster|nodes", nodes},
                                         {"cluster|replicas", replicas},
                                         {"cluster|slaves", replicas},
                                         {"cluster|slots", slots},
                                         {"cluster|shards", shards},
                                         {"cluster|links", links},
                                         {"cluster|count-failure-reports", count_failure_reports},
                                         {"cluster|keyslot", key_slot},
                                         {"cluster|countkeysinslot", count_keys},
                                         {"cluster|getkeysinslot", get_keys}};
  return bindings;
}

}  // namespace seawall::backend
