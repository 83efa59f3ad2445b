#pragma once

#include "backend/messaging/pubsub.h"
#include "wire/arguments.h"
#include "wire/reply.h"

/// SUBSCRIBE, UNSUBSCRIBE and their kin, for the engine and for a sentinel.
namespace seawall::backend {

void subscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic, wire::Arguments args,
                           wire::Reply& out);
void unsubscribe_and_confirm(PubSub& pubsub, wire::Client& client, Topic topic,
                             wire::Arguments args, wire::Reply& out, bool in_transaction = false);

}  // namespace seawall::backend
