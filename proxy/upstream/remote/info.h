#pragma once

#include "proxy/upstream/remote/merge.h"
#include "proxy/upstream/remote/shared.h"

namespace seawall::proxy::remote {

/// The first answering shard's INFO, with the counters and the keyspace of all of them.
std::string merge_info(Replies replies);

/// The backend's reply to INFO as a lone primary at the gateway's address would give it, with the
/// gateway's own section if `words` ask for it.
std::string present_info(const Client& client, Args words, std::string_view reply,
                         const Shared& shared);

}  // namespace seawall::proxy::remote
