#include "backend/replication/replication.h"

#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"

namespace seawall::backend {
namespace {

bool is_a_replica(const wire::Client& client) {
  return client.activity.role == wire::Role::replica;
}

Outcome replicaof(Context& ctx, Arguments args, Reply& out) {
  Replication& replication = ctx.engine.replication();
  if (replication.is_failing_over()) return Error("ERR REPLICAOF not allowed while failing over.");
  if (wire::is_word(args[1], "no") && wire::is_word(args[2], "one")) {
    replication.become_primary(ctx);
  } else {
    if (is_a_replica(ctx.client))
      return Error("ERR Command is not valid when client is a replica.");
    const int64_t port = TRY(wire::to_integer(args[2], 0, 65535, "ERR Invalid master port"));
    if (!is_host_name(args[1])) return Error("ERR Invalid master host");
    if (args[1] == ctx.config.primary_host && port == ctx.config.primary_port) {
      out.status("OK Already connected to specified master");
      return done;
    }
    replication.become_replica(ctx, std::string(args[1]), port);
  }
  ctx.engine.tend(ctx);
  out.ok();
  return done;
}

Status set_trait(Feed::Traits& traits, std::string_view option, std::string_view value) {
  if (wire::is_word(option, "listening-port")) {
    traits.port = TRY(wire::to_integer(value));
  } else if (wire::is_word(option, "ip-address")) {
    if (!is_host_name(value)) return Error("ERR REPLCONF ip-address is not an address");
    traits.ip = value;
  } else if (wire::is_word(option, "capa")) {
    traits.takes_end_mark |= wire::is_word(value, "eof");
    traits.takes_new_id |= wire::is_word(value, "psync2");
  } else if (wire::is_word(option, "rdb-only")) {
    traits.only_snapshot = TRY(wire::to_integer(value, 0, 1)) == 1;
  } else {
    return fail("ERR Unrecognized REPLCONF option: {}", option);
  }
  return {};
}

Outcome replconf(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() % 2 != 0) return wire::syntax_error();
  // These two get no reply, which would land in the middle of the change log.
  if (args.take("getack")) return done;
  if (args.take("ack")) {
    const int64_t offset = wire::parse_integer(args.next()).value_or(0);
    ctx.engine.replication().replicas().acknowledge(ctx.client, std::max<int64_t>(offset, 0));
    return done;
  }
  auto& traits = Session::of(ctx.client).replica_traits;
  if (!traits) traits = std::make_shared<ReplicaTraits>();
  while (args.more()) {
    const Args pair = args.next(2);
    TRY(set_trait(*traits, pair[0], pair[1]));
  }
  out.ok();
  return done;
}

Status take_over(Context& ctx, std::string_view id) {
  Replication& replication = ctx.engine.replication();
  if (!ctx.config.is_replica()) return Error("ERR PSYNC FAILOVER can't be sent to a master.");
  if (id != replication.history().id()) {
    return Error("ERR PSYNC FAILOVER replid must match my replid.");
  }
  replication.become_primary(ctx);
  return {};
}

// SYNC, or PSYNC id offset [FAILOVER], with the offset of the first byte that is wanted.
Outcome sync(Context& ctx, Arguments args, Reply& out) {
  Replication& replication = ctx.engine.replication();
  if (is_a_replica(ctx.client)) return done;
  const bool partial = args.more();
  const std::string_view id = partial ? args.next() : "?";
  const int64_t wanted = partial ? TRY(args.integer()) : 0;
  if (args.take("failover")) TRY(take_over(ctx, id));
  if (replication.is_failing_over()) return Error("NOMASTERLINK Can't SYNC while failing over");
  if (ctx.config.is_replica() && !replication.is_following()) {
    return Error("NOMASTERLINK Can't SYNC while not connected with my master");
  }
  const auto& told = Session::of(ctx.client).replica_traits;
  Feed::Traits traits = told ? *told : Feed::Traits();
  traits.predates_psync = !partial;
  replication.attach(ctx, std::move(traits), id, std::max<int64_t>(wanted, 0) - 1, out);
  ctx.engine.tend(ctx);
  return done;
}

Outcome wait(Context& ctx, Arguments args, Reply& out) {
  if (ctx.config.is_replica()) return Error("ERR WAIT cannot be used with replica instances.");
  const int64_t wanted = TRY(args.integer());
  const int64_t timeout = TRY(timeout_from_milliseconds(ctx, args.next()));
  Replication& replication = ctx.engine.replication();
  const uint64_t offset = Session::of(ctx.client).log_offset;
  const auto reached = static_cast<int64_t>(replication.replicas().count_reached(offset));
  if (reached >= wanted || !ctx.can_park()) {
    out.integer(reached);
    return done;
  }
  replication.replicas().await(ctx.client, offset, wanted, std::chrono::milliseconds(timeout));
  replication.ask_for_acks();
  return Outcome::parked;
}

Outcome role(Context& ctx, Arguments /*args*/, Reply& out) {
  ctx.engine.replication().write_role(ctx, out);
  return done;
}

Result<Failover> parse_failover(Context& ctx, Arguments& args) {
  Failover failover;
  while (args.more()) {
    if (failover.give_up == never && args.take("timeout", 1)) {
      const int64_t timeout = TRY(args.integer());
      if (timeout <= 0) return Error("ERR FAILOVER timeout must be greater than 0");
      failover.give_up = ctx.now + std::min(timeout, never - 1 - ctx.now);
    } else if (failover.host.empty() && args.take("to", 2)) {
      failover.host = args.next();
      failover.port = TRY(args.integer());
    } else if (!args.take_switch({{"force", &failover.force}})) {
      return wire::syntax_error();
    }
  }
  return failover;
}

Status check_failover(Context& ctx, const Failover& failover) {
  Replication& replication = ctx.engine.replication();
  if (replication.is_failing_over()) return Error("ERR FAILOVER already in progress.");
  if (ctx.config.is_replica()) return Error("ERR FAILOVER is not valid when server is a replica.");
  const Replicas::Feeds feeds = replication.replicas().all();
  if (feeds.empty()) return Error("ERR FAILOVER requires connected replicas.");
  if (failover.force && (failover.give_up == never || failover.host.empty())) {
    return Error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (failover.host.empty()) return {};
  for (const auto& feed : feeds) {
    if (feed->traits().ip != failover.host || feed->traits().port != failover.port) continue;
    return feed->is_online() ? Status() : Error("ERR FAILOVER target replica is not online.");
  }
  return Error("ERR FAILOVER target HOST and PORT is not a replica.");
}

Outcome failover(Context& ctx, Arguments args, Reply& out) {
  Replication& replication = ctx.engine.replication();
  if (args.remaining() == 1 && args.take("abort")) {
    if (!replication.is_failing_over()) return Error("ERR No failover in progress.");
    replication.abort_failover(ctx, "a client asked for that");
  } else {
    Failover asked = TRY(parse_failover(ctx, args));
    TRY(check_failover(ctx, asked));
    replication.begin_failover(ctx, std::move(asked));
  }
  ctx.engine.tend(ctx);
  out.ok();
  return done;
}

}  // namespace

Family replication_commands() {
  static constexpr Binding bindings[] = {{"replicaof", replicaof}, {"slaveof", replicaof},
                                         {"replconf", replconf},   {"psync", sync},
                                         {"sync", sync},           {"wait", wait},
                                         {"role", role},           {"failover", failover}};
  return bindings;
}

}  // namespace seawall::backend
