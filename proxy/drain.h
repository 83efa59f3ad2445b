#pragma once

#include "proxy/guard/executor.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// From outside the loops, once the server has stopped listening: answers what its clients have
/// sent, and closes them. It returns within `limit`, and says how many have not ended by then.
///
/// A held read may wait for a fill from any connection, and a transaction for its EXEC. So all are
/// served as usual until those have ended, for half of the time at most. Then each connection's
/// input ends, and it closes by itself after its last reply. Replicas are left to the backend.
size_t drain_clients(wire::Server& server, Duration limit);

}  // namespace seawall::proxy
