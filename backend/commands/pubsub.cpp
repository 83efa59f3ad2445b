#include "backend/messaging/pubsub.h"

#include "backend/commands/families.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "wire/glob.h"

namespace seawall::backend {
namespace {

void confirm(const Context& ctx, const Arguments& args, Topic topic,
             std::optional<std::string_view> name, Reply& out) {
  const wire::Activity& activity = ctx.client.activity;
  out.push(3);
  out.bulk(args.command().name);
  name ? out.bulk(*name) : out.null();
  out.integer(topic == Topic::shard_channel ? activity.shard_channels.get()
                                            : activity.channels + activity.patterns);
}

/// Confirmations are pushes, so they are sent also while CLIENT REPLY is off.
Reply confirmations(const Context& ctx, const Reply& out) {
  return ctx.in_transaction ? out : Reply(ctx.client.output().tail(), out.protocol());
}

template <Topic topic>
Outcome subscribe(Context& ctx, Arguments args, Reply& out) {
  if (topic == Topic::shard_channel && ctx.in_transaction) {
    return Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  }
  Reply pushes = confirmations(ctx, out);
  for (const std::string_view name : args.rest()) {
    ctx.engine.pubsub().subscribe(ctx.client, topic, name);
    confirm(ctx, args, topic, name, pushes);
  }
  return done;
}

template <Topic topic>
Outcome unsubscribe(Context& ctx, Arguments args, Reply& out) {
  const auto& own = Session::of(ctx.client).subscriptions[static_cast<size_t>(topic)];
  const Args given = args.rest();
  const auto names = given.empty() ? std::vector<std::string>(own.begin(), own.end())
                                   : std::vector<std::string>(given.begin(), given.end());
  Reply pushes = confirmations(ctx, out);
  if (names.empty()) confirm(ctx, args, topic, std::nullopt, pushes);
  for (const std::string& name : names) {
    ctx.engine.pubsub().unsubscribe(ctx.client, topic, name);
    // A message that came after the confirmation would be taken for the reply to a command.
    if (!ctx.in_transaction) ctx.client.take_pushes();
    confirm(ctx, args, topic, name, pushes);
  }
  return done;
}

template <Topic topic>
Outcome publish(Context& ctx, Arguments args, Reply& out) {
  out.integer(ctx.engine.pubsub().publish(topic, args[1], args[2]));
  return done;
}

template <Topic topic>
Outcome channels(Context& ctx, Arguments args, Reply& out) {
  if (args.remaining() > 1) return args.wrong_subcommand_use();
  std::vector<std::string> names = ctx.engine.pubsub().names(topic);
  if (args.more()) {
    std::erase_if(names, [&](const auto& name) { return !wire::glob_matches(args.peek(), name); });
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
