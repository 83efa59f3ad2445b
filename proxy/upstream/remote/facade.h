#pragma once

#include "proxy/upstream/remote/shared.h"

/// What keeps clients from the nodes behind the gateway, and from its login there.
namespace seawall::proxy::remote {

/// Whether `objection` may have one to some request of this command.
bool is_screened(const wire::Command& command);
/// The error for a request that must not reach the backend; empty if it may.
std::string objection(Client& client, const Request& request);

bool is_presented(const wire::Command& command);
/// The reply that the client gets for the backend's, to a command that `is_presented`.
std::string present(const Client& client, const Request& request, std::string_view reply,
                    const Shared& shared);

}  // namespace seawall::proxy::remote
