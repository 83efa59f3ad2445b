#pragma once

#include <span>
#include <string_view>

#include "wire/arguments.h"
#include "wire/reply.h"

/// The commands that the connection layer implements for every program: the login, CLIENT, ACL and
/// COMMAND. A service runs them, since it knows whether a transaction is queuing requests.
namespace seawall::wire {

class Client;

/// On an error it has written nothing, and the caller sends the error.
using SessionHandler = Status (*)(Client& client, Arguments args, Reply& out);

/// Null for any other command.
SessionHandler session_handler(const Command& command);

struct SessionBinding {
  std::string_view name;
  SessionHandler handler;
};

std::span<const SessionBinding> login_commands();
std::span<const SessionBinding> client_commands();
std::span<const SessionBinding> acl_commands();
std::span<const SessionBinding> catalogue_commands();

}  // namespace seawall::wire
