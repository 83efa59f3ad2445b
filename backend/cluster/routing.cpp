#include "backend/cluster/routing.h"

#include "backend/cluster/cluster.h"
#include "backend/cluster/nodes_text.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "wire/commands/table.h"

namespace seawall::backend::cluster {
namespace {

using wire::command_id;
using Kind = Verdict::Kind;
using Requests = std::span<const wire::Request>;
namespace flag = wire::flag;

/// Whether ASKING came before the request that this thread is running, for a script's calls.
thread_local bool running_was_asked = false;

struct Question {
  Requests requests;
  uint32_t flags = 0;
  bool asking = false;
  bool reads_replicas = false;
  /// Empty if it does not matter whether the keys are here; else whether they are locked.
  std::optional<bool> locked;
};

template <class Visit>
void for_each_name(Requests requests, Visit visit) {
  for (const wire::Request& request : requests) {
    wire::for_each_key(*request.command, request.args, [&](size_t index, uint16_t use) {
      visit(request.args[index], use != wire::key_use::not_key);
    });
  }
}

struct Presence {
  bool some_here = false;
  bool some_missing = false;
  bool several = false;
};

Presence look_for_keys(Context& ctx, const Question& question) {
  Presence presence;
  if (!question.locked) return presence;
  std::optional<std::string_view> first;
  for_each_name(question.requests, [&](std::string_view name, bool is_key) {
    if (!is_key) return;
    if (!first) first = name;
    presence.several |= name != *first;
    const auto lock = *question.locked ? std::unique_lock<SpinLock>()
                                       : ctx.lock_stripe(Keyspace::stripe_of(hash_key(name)));
    (ctx.peek(name) ? presence.some_here : presence.some_missing) = true;
  });
  return presence;
}

/// For a slot that has an owner, in a cluster that may serve the request.
Verdict place(Context& ctx, const Question& question, Slot slot, bool has_keys) {
  const View& view = ctx.engine.cluster()->view();
  const Node* const owner = view.owner(slot);
  const bool is_migrate = question.requests.front().command->id == command_id("migrate");
  if (owner == &view.me()) {
    const auto target = view.migrating.find(slot);
    if (target == view.migrating.end() || is_migrate) [[likely]]
      return {Kind::serve, slot};
    const Presence presence = look_for_keys(ctx, question);
    if (!presence.some_missing) return {Kind::serve, slot};
    return {presence.some_here ? Kind::try_again : Kind::ask, slot, target->second};
  }
  if (view.importing.contains(slot)) {
    if (is_migrate) return {Kind::serve, slot};
    if (question.asking || question.flags & flag::asking) {
      const Presence presence = look_for_keys(ctx, question);
      return {presence.several && presence.some_missing ? Kind::try_again : Kind::serve, slot};
    }
  }
  const bool may_use_replica = question.reads_replicas || !has_keys;
  if (may_use_replica && owner == view.me().primary && !(question.flags & flag::write)) {
    return {Kind::serve, slot};
  }
  return {Kind::moved, slot, owner};
}

Verdict judge(Context& ctx, const Question& question) {
  std::optional<Slot> slot;
  bool crosses = false;
  bool has_keys = false;
  for_each_name(question.requests, [&](std::string_view name, bool is_key) {
    const Slot own = wire::slot_of(name);
    if (!slot) slot = own;
    crosses |= own != *slot;
    has_keys |= is_key;
  });
  if (!slot) return {};
  const Cluster& node = *ctx.engine.cluster();
  const Machine& machine = node.machine();
  if (!node.view().owner(*slot)) return {Kind::unserved};
  if (crosses) return {Kind::cross_slot};
  const ClusterConfig& config = ctx.config.cluster;
  const bool writes = question.flags & flag::write;
  if (!machine.is_up()) [[unlikely]] {
    if (!(has_keys ? config.allow_reads_when_down : config.allow_shard_channels_when_down)) {
      return {Kind::down};
    }
    if (writes) return {Kind::down_for_writes};
  }
  Verdict verdict = place(ctx, question, *slot, has_keys);
  if (verdict.kind != Kind::serve || !has_keys || node.view().me().is_replica) return verdict;
  const bool may_write = question.flags & (flag::write | flag::may_replicate);
  const bool lease_is_over = machine.is_up() && node.time_of(ctx) >= machine.lease_end();
  if ((may_write && machine.holds_writes()) ||
      (lease_is_over && (may_write || !config.allow_reads_when_down))) [[unlikely]] {
    verdict.kind = Kind::hold;
  }
  return verdict;
}

}  // namespace

std::string_view endpoint_of(const Node& node, const Config& config) {
  switch (config.cluster.endpoint_type) {
    case EndpointType::ip: return node.address.ip;
    case EndpointType::hostname: return node.hostname.empty() ? "?" : node.hostname.c_str();
    case EndpointType::unknown: break;
  }
  return {};
}

std::string Verdict::error(const Context& ctx, const wire::Client& client) const {
  switch (kind) {
    case Kind::cross_slot: return "CROSSSLOT Keys in request don't hash to the same slot";
    case Kind::try_again: return "TRYAGAIN Multiple keys request during rehashing of slot";
    case Kind::down: return "CLUSTERDOWN The cluster is down";
    case Kind::down_for_writes:
      return "CLUSTERDOWN The cluster is down and only accepts read commands";
    case Kind::unserved: return "CLUSTERDOWN Hash slot not served";
    default:
      return fmt::format("{} {} {}:{}", kind == Kind::ask ? "ASK" : "MOVED", slot.value_or(0),
                         endpoint_of(*node, ctx.config),
                         port_for(node->address, client.endpoints().is_tls));
  }
}

Verdict route(Context& ctx, const wire::Request& request, uint32_t flags, bool locked) {
  const wire::Activity& activity = ctx.client.activity;
  Requests requests(&request, 1);
  if (request.command->id == command_id("exec") && activity.in_transaction()) {
    Transaction& transaction = Session::of(ctx.client).transaction;
    if (transaction.failed) return {};
    requests = transaction.requests();
  }
  return judge(ctx, {requests, flags, activity.asking, activity.reads_replicas, locked});
}

void spend_asking(wire::Client& client, const wire::Command& command) {
  running_was_asked = client.activity.asking;
  if (!running_was_asked) [[likely]]
    return;
  client.activity.asking =
      client.activity.in_transaction()
          ? command.id != command_id("exec") && command.id != command_id("discard")
          : command.id == command_id("multi");
}

Status check_script_call(Context& ctx, const wire::Request& request, std::optional<Slot>* slot) {
  const Verdict verdict = judge(ctx, {Requests(&request, 1), request.command->flags,
                                      running_was_asked, ctx.client.activity.reads_replicas, true});
  if (verdict.kind == Kind::down_for_writes) {
    return Error(
        "ERR Script attempted to execute a write command while the cluster is down and readonly");
  }
  if (verdict.kind == Kind::down) {
    return Error("ERR Script attempted to execute a command while the cluster is down");
  }
  if (verdict.refuses()) {
    return Error("ERR Script attempted to access a non local key in a cluster node");
  }
  if (!slot || !verdict.slot) return {};
  if (!*slot) *slot = verdict.slot;
  if (*slot == verdict.slot) return {};
  return Error("ERR Script attempted to access keys that do not hash to the same slot");
}

std::string objection_to_waiting(Context& ctx, const wire::Client& client,
                                 const wire::Request& request) {
  const Verdict verdict = judge(
      ctx, {Requests(&request, 1), request.command->flags, true, client.activity.reads_replicas});
  return verdict.refuses() ? verdict.error(ctx, client) : std::string();
}

}  // namespace seawall::backend::cluster
