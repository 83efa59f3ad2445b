// The CLUSTER subcommands that change the cluster, and the commands that set a client's part in it.

#include "backend/cluster/cluster.h"
#include "backend/cluster/slot_keys.h"
#include "backend/commands/cluster.h"
#include "backend/commands/databases.h"
#include "backend/commands/families.h"
#include "wire/net/address.h"

namespace seawall::backend {
namespace {

using namespace cluster;

/// Answers OK unless `change` fails.
template <class Change>
Outcome order(Context& ctx, Reply& out, Change change) {
  TRY(ctx.engine.cluster()->order(ctx, [&](Machine& machine) -> Status {
    if constexpr (std::is_void_v<decltype(change(machine))>) {
      change(machine);
      return {};
    } else {
      return change(machine);
    }
  }));
  out.ok();
  return done;
}

bool has_keys(const Context& ctx) { return ctx.keyspace.count(0).keys > 0; }

Result<Slot> take_slot(Arguments& args) {
  return static_cast<Slot>(
      TRY(args.integer(0, slot_count - 1, "ERR Invalid or out of range slot")));
}

Outcome meet(Context& ctx, Arguments args, Reply& out) {
  if (args.size() > 5) return args.wrong_subcommand_use();
  const auto port = wire::parse_integer(args[3]);
  if (!port) return fail("ERR Invalid TCP base port specified: {}", args[3]);
  const auto is_port = [](int64_t number) { return number > 0 && number <= UINT16_MAX; };
  const std::optional<int64_t> bus_port = args.size() == 5 ? wire::parse_integer(args[4])
                                          : is_port(*port) ? *port + Address::bus_port_offset
                                                           : 0;
  if (!bus_port) return fail("ERR Invalid TCP bus port specified: {}", args[4]);
  const Address address{wire::parse_ip(args[2]).value_or(""), static_cast<uint16_t>(*port),
                        static_cast<uint16_t>(*bus_port)};
  if (address.ip.empty() || !is_port(*port) || !is_port(*bus_port)) {
    return fail("ERR Invalid node address specified: {}:{}", args[2], args[3]);
  }
  return order(ctx, out, [&](Machine& machine) { return machine.meet(address); });
}

Outcome forget(Context& ctx, Arguments args, Reply& out) {
  const Node* node = TRY(named_node(ctx, args.next()));
  return order(ctx, out, [&](Machine& machine) { return machine.forget(*node); });
}

Outcome replicate(Context& ctx, Arguments args, Reply& out) {
  const Node* node = TRY(named_node(ctx, args.next()));
  const Node& me = view_of(ctx).me();
  if (node->in_handshake) return fail("ERR Unknown node {}", args[2]);
  if (node != &me && !node->is_replica && !me.is_replica && (me.is_voter() || has_keys(ctx))) {
    return Error("ERR To set a master the node must be empty and without assigned slots.");
  }
  return order(ctx, out, [&](Machine& machine) { return machine.replicate(*node); });
}

template <bool adds, bool by_range>
Outcome change_slots(Context& ctx, Arguments args, Reply& out) {
  if (by_range && args.remaining() % 2 != 0) return args.wrong_arity();
  const View& view = view_of(ctx);
  SlotSet slots;
  while (args.more()) {
    const Slot first = TRY(take_slot(args));
    const Slot last = by_range ? TRY(take_slot(args)) : first;
    if (first > last) {
      return fail("ERR start slot number {} is greater than end slot number {}", first, last);
    }
    for (Slot slot = first; slot <= last; ++slot) {
      if ((view.owner(slot) != nullptr) == adds) {
        return fail("ERR Slot {} is already {}", slot, adds ? "busy" : "unassigned");
      }
      if (slots.has(slot)) return fail("ERR Slot {} specified multiple times", slot);
      slots.add(slot);
    }
  }
  if (adds && view.me().is_replica) return Error("ERR A replica cannot be given slots");
  return order(ctx, out, [&](Machine& machine) {
    adds ? machine.take_slots(slots) : machine.clear_slots(slots);
  });
}

Outcome flush_slots(Context& ctx, Arguments /*args*/, Reply& out) {
  if (has_keys(ctx)) return Error("ERR DB must be empty to perform CLUSTER FLUSHSLOTS.");
  const SlotSet mine = view_of(ctx).me().slots;
  return order(ctx, out, [&](Machine& machine) { machine.clear_slots(mine); });
}

Result<const Node*> take_primary(const Context& ctx, Arguments& args, std::string_view if_unknown) {
  const std::string_view name = args.next();
  Result<const Node*> node = named_node(ctx, name);
  if (!node.ok() || (*node)->in_handshake) return fail("ERR {} {}", if_unknown, name);
  if ((*node)->is_replica) return Error("ERR Target node is not a master");
  return node;
}

Outcome set_slot(Context& ctx, Arguments args, Reply& out) {
  constexpr std::string_view unknown = "I don't know about node";
  const View& view = view_of(ctx);
  if (view.me().is_replica) return Error("ERR Please use SETSLOT only with masters.");
  const Slot slot = TRY(take_slot(args));
  const bool is_mine = view.owner(slot) == &view.me();
  const bool names_node = args.remaining() == 2;
  if (args.remaining() == 1 && args.take("stable")) {
    return order(ctx, out, [&](Machine& machine) {
      machine.mark_migrating(slot, nullptr);
      machine.mark_importing(slot, nullptr);
    });
  }
  if (names_node && args.take("migrating")) {
    if (!is_mine) return fail("ERR I'm not the owner of hash slot {}", slot);
    const Node* target = TRY(take_primary(ctx, args, unknown));
    return order(ctx, out, [&](Machine& machine) { machine.mark_migrating(slot, target); });
  }
  if (names_node && args.take("importing")) {
    if (is_mine) return fail("ERR I'm already the owner of hash slot {}", slot);
    const Node* source = TRY(take_primary(ctx, args, unknown));
    return order(ctx, out, [&](Machine& machine) { machine.mark_importing(slot, source); });
  }
  if (!names_node || !args.take("node")) {
    return Error("ERR Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP");
  }
  const Node* owner = TRY(take_primary(ctx, args, "Unknown node"));
  if (is_mine && owner != &view.me() && count_keys_in_slot(ctx, slot) > 0) {
    return fail(
        "ERR Can't assign hashslot {} to a different node while I still hold keys for this hash "
        "slot.",
        slot);
  }
  return order(ctx, out, [&](Machine& machine) { machine.hand_over(slot, *owner); });
}

Outcome bump_epoch(Context& ctx, Arguments /*args*/, Reply& out) {
  bool bumped = false;
  TRY(ctx.engine.cluster()->order(ctx, [&](Machine& machine) {
    bumped = machine.bump_epoch();
    return Status();
  }));
  out.status(fmt::format("{} {}", bumped ? "BUMPED" : "STILL", view_of(ctx).me().config_epoch));
  return done;
}

Outcome set_config_epoch(Context& ctx, Arguments args, Reply& out) {
  const int64_t epoch = TRY(args.integer());
  if (epoch < 0 || std::cmp_greater(epoch, max_epoch / 2)) {
    return fail("ERR Invalid config epoch specified: {}", epoch);
  }
  return order(ctx, out, [&](Machine& machine) { return machine.set_config_epoch(epoch); });
}

Outcome failover(Context& ctx, Arguments args, Reply& out) {
  using enum Machine::Failover;
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  const auto how = args.take("force") ? force : args.take("takeover") ? takeover : in_step;
  TRY(args.end());
  return order(ctx, out, [&](Machine& machine) { return machine.fail_over(how); });
}

Outcome reset(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  const bool hard = !args.take("soft") && args.take("hard");
  TRY(args.end());
  const bool was_replica = view_of(ctx).me().is_replica;
  if (!was_replica && has_keys(ctx)) {
    return Error("ERR CLUSTER RESET can't be called with master nodes containing keys");
  }
  TRY(order(ctx, out, [&](Machine& machine) { machine.reset(hard); }));
  if (!was_replica) return done;
  clear_databases(ctx, std::nullopt);
  ctx.log_as({"FLUSHALL"});
  return done;
}

Outcome save_config(Context& ctx, Arguments /*args*/, Reply& out) {
  const Status status = ctx.engine.cluster()->save_now();
  if (!status.ok()) return fail("ERR error saving the cluster node config: {}", status.message());
  out.ok();
  return done;
}

template <Relaxed<bool> wire::Activity::*mark, bool on>
Outcome mark_client(Context& ctx, Arguments /*args*/, Reply& out) {
  ctx.client.activity.*mark = on;
  out.ok();
  return done;
}

}  // namespace

Family cluster_order_commands() {
  using wire::Activity;
  static constexpr Binding bindings[] = {
      {"cluster|meet", meet},
      {"cluster|forget", forget},
      {"cluster|replicate", replicate},
      {"cluster|addslots", change_slots<true, false>},
      {"cluster|addslotsrange", change_slots<true, true>},
      {"cluster|delslots", change_slots<false, false>},
      {"cluster|delslotsrange", change_slots<false, true>},
      {"cluster|flushslots", flush_slots},
      {"cluster|setslot", set_slot},
      {"cluster|bumpepoch", bump_epoch},
      {"cluster|set-config-epoch", set_config_epoch},
      {"cluster|failover", failover},
      {"cluster|reset", reset},
      {"cluster|saveconfig", save_config},
      {"asking", mark_client<&Activity::asking, true>},
      {"readonly", mark_client<&Activity::reads_replicas, true>},
      {"readwrite", mark_client<&Activity::reads_replicas, false>}};
  return bindings;
}

}  // namespace seawall::backend
