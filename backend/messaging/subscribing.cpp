#include "backend/messaging/subscribing.h"

#include "backend/engine/session.h"

namespace seawall::backend {
namespace {

void confirm(const wire::Activity& activity, const wire::Arguments& args, Topic topic,
             std::optional<std::string_view> name, wire::Reply& out) {
  out.push(3);
  out.bulk(args.command().name);
  name ? out.bulk(*name) : out.null();
  out.integer(topic == Topic::shard_channel ? activity.shard_channels.get()
                                            : activity.channels + activity.patterns);
}

}  // namespace

void subscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic, wire::Arguments args,
                           wire::Reply& out) {
  for (const std::string_view name : args.rest()) {
    pubsub.subscribe(client, topic, name);
    confirm(client.activity, args, topic, name, out);
  }
}

void unsubscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out, bool in_transaction) {
  const auto& own = Session::of(client).subscriptions[static_cast<size_t>(topic)];
  const wire::Args given = args.rest();
  const auto names = given.empty() ? std::vector<std::string>(own.begin(), own.end())
                                   : std::vector<std::string>(given.begin(), given.end());
  if (names.empty()) confirm(client.activity, args, topic, std::nullopt, out);
  for (const std::string& name : names) {
    pubsub.unsubscribe(client, topic, name);
    // A message that came after the confirmation would be taken for the reply to a command.
    if (!in_transaction) client.take_pushes();
    confirm(client.activity, args, topic, name, out);
  }
}

}  // namespace seawall::backend
