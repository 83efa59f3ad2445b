#include "backend/messaging/pubsub.h"
#include "backend/cluster/cluster.h"

#include "backend/commands/families.h"
#include "backend/commands/scan.h"
#include "backend/engine/engine.h"
#include "backend/messaging/subscribing.h"

namespace seawall::backend {
namespace {

/// Confirmations are pushes, so they are sent also while CLIENT REPLY is off.
Reply confirmations(const Context& ctx, const Reply& out) {
  return ctx.in_transaction ? out : Reply(ctx.client.output().tail(), out.protocol());
}

template <Topic topic>
Outcome subscribe(Context& ctx, Arguments args, Reply& out) {
  if (topic == Topic::shard_channel && ctx.in_transaction) {
    return Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  }
  if (topic == Topic::pattern) {
    for (const std::string_view pattern : args.all().subspan(1)) TRY(parse_glob(pattern));
  }
  Reply pushes = confirmations(ctx, out);
  TRY(subscribe_and_confirm(ctx.engine.pubsub(), ctx.client, topic, args, pushes));
  return done;
}

template <Topic topic>
Outcome unsubscribe(Context& ctx, Arguments args, Reply& out) {
  Reply pushes = confirmations(ctx, out);
  unsubscribe_and_confirm(ctx.engine.pubsub(), ctx.client, topic, args, pushes, ctx.in_transaction);
  return done;
}

/// Each pattern may have to search all of a channel's name.
Status check_name_to_match(Context& ctx, std::string_view channel) {
  constexpr size_t always_short = 1024;
  constexpr size_t most_searched = size_t{128} << 20;
  if (channel.size() <= always_short || ctx.replaying) return {};
  const size_t patterns = ctx.engine.pubsub().count(Topic::pattern);
  if (channel.size() * patterns <= most_searched) return {};
  return fail("ERR the channel's name is too long to match against {} patterns", patterns);
}

template <Topic topic>
Outcome publish(Context& ctx, Arguments args, Reply& out) {
  if (topic == Topic::channel) TRY(check_name_to_match(ctx, args[1]));
  out.integer(ctx.engine.pubsub().publish(topic, args[1], args[2]));
  if (Cluster* cluster = ctx.engine.cluster()) cluster->publish(topic, args[1], args[2]);
  return done;
}

template <Topic topic>
Outcome channels(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  std::vector<std::string> names = ctx.engine.pubsub().names(topic);
  if (args.more()) {
    wire::Glob pattern = TRY(parse_glob(args.next()));
    std::erase_if(names, [&](const auto& name) { return !pattern.matches(name); });
  }
  out.array(names.size());
  for (const std::string& name : names) out.bulk(name);
  return done;
}

template <Topic topic>
Outcome count_subscribers(Context& ctx, Arguments args, Reply& out) {
  out.array(2 * args.remaining());
  for (const std::string_view name : args.rest()) {
    out.bulk(name);
    out.integer(ctx.engine.pubsub().subscribers(topic, name));
  }
  return done;
}

Outcome count_patterns(Context& ctx, Arguments /*args*/, Reply& out) {
  out.integer(ctx.engine.pubsub().count(Topic::pattern));
  return done;
}

}  // namespace

Family pubsub_commands() {
  using enum Topic;
  static constexpr Binding bindings[] = {{"subscribe", subscribe<channel>},
                                         {"psubscribe", subscribe<pattern>},
                                         {"ssubscribe", subscribe<shard_channel>},
                                         {"unsubscribe", unsubscribe<channel>},
                                         {"punsubscribe", unsubscribe<pattern>},
                                         {"sunsubscribe", unsubscribe<shard_channel>},
                                         {"publish", publish<channel>},
                                         {"spublish", publish<shard_channel>},
                                         {"pubsub|channels", channels<channel>},
                                         {"pubsub|shardchannels", channels<shard_channel>},
                                         {"pubsub|numsub", count_subscribers<channel>},
                                         {"pubsub|shardnumsub", count_subscribers<shard_channel>},
                                         {"pubsub|numpat", count_patterns}};
  return bindings;
}

}  // namespace seawall::backend
