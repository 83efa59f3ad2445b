#include "backend/messaging/subscribing.h"

#include "backend/engine/session.h"

namespace seawall::backend {
namespace {

void confirm(const wire::Activity& activity, std::string_view command, Topic topic,
             std::optional<std::string_view> name, wire::Reply& out) {
  out.push(3);
  out.bulk(command);
  name ? out.bulk(*name) : out.null();
  out.integer(topic == Topic::shard_channel ? activity.shard_channels.get()
                                            : activity.channels + activity.patterns);
}

Status check_room(const Subscriptions& own, Topic topic, wire::Args names) {
  constexpr size_t max_names = 1'000'000;
  // Patterns get less, since publishers pay for them.
  const size_t megabytes = topic == Topic::pattern ? 1 : 64;
  size_t count = own.names.size();
  size_t bytes = own.name_bytes;
  for (const std::string_view name : names) {
    if (own.names.contains(name)) continue;
    bytes += name.size();
    if (++count <= max_names && bytes <= megabytes << 20) continue;
    return fail("ERR a client may subscribe to at most {} {}, of {} MB together", max_names,
                topic == Topic::pattern ? "patterns" : "channels", megabytes);
  }
  return {};
}

}  // namespace

Status subscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out) {
  const wire::Args names = args.rest();
  TRY(check_room(subscriptions_of(client, topic), topic, names));
  for (const std::string_view name : names) {
    pubsub.subscribe(client, topic, name);
    confirm(client.activity, args.command().name, topic, name, out);
  }
  return {};
}

void unsubscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out, bool in_transaction) {
  const std::string_view command = args.command().name;
  const auto leave = [&](std::string_view name) {
    pubsub.unsubscribe(client, topic, name);
    // A message that came after the confirmation would be taken for the reply to a command.
    if (!in_transaction) client.take_pushes();
    confirm(client.activity, command, topic, name, out);
  };
  const auto& own = subscriptions_of(client, topic).names;
  if (args.more()) {
    while (args.more()) leave(args.next());
  } else if (own.empty()) {
    confirm(client.activity, command, topic, std::nullopt, out);
  } else {
    while (!own.empty()) leave(std::string(*own.begin()));
  }
}

void leave_shard_channels(PubSub& pubsub, wire::Client& client,
                          const std::function<bool(std::string_view)>& has_left) {
  const auto& own = subscriptions_of(client, Topic::shard_channel).names;
  for (auto next = own.begin(); next != own.end();) {
    const std::string name = *next++;
    if (!has_left(name)) continue;
    pubsub.unsubscribe(client, Topic::shard_channel, name);
    wire::Buffer bytes;
    wire::Reply out(bytes, client.protocol);
    confirm(client.activity, "sunsubscribe", Topic::shard_channel, name, out);
    client.push(bytes.view());
  }
}

}  // namespace seawall::backend
