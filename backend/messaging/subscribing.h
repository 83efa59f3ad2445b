#pragma once

#include <functional>

#include "backend/messaging/pubsub.h"
#include "wire/arguments.h"
#include "wire/reply.h"

/// SUBSCRIBE, UNSUBSCRIBE and their kin, for the engine and for a sentinel. On the client's thread.
namespace seawall::backend {

/// To all the names or, if they would take the client past its limits, to none.
Status subscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out);
void unsubscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out, bool in_transaction = false);
/// Ends its subscriptions to the shard channels that have left this node, and tells it so.
void leave_shard_channels(PubSub& pubsub, wire::Client& client,
                          const std::function<bool(std::string_view)>& has_left);

}  // namespace seawall::backend
