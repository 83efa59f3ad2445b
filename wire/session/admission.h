#pragma once

#include <optional>

#include "wire/acl/users.h"
#include "wire/session/client.h"

/// Whether a client may run a request: its name, its arity, the login and the ACL.
namespace seawall::wire {

/// The usual case, decided without a call. If false, ask `admit`.
inline bool plainly_admitted(const Client& client, const Request& request) {
  const Command& command = *request.command;
  return command.id != unknown_command_id && command.subcommands == 0 &&
         command.accepts(request.args.size()) && client.authenticated() &&
         client.user().is_unrestricted();
}

/// If the request may not run, has the service reject it and returns false.
bool admit(Client& client, const Request& request);

/// Checks the ACL alone, and logs a denial under `context`: "toplevel", "multi" or "lua".
std::optional<Denial> check_access(Client& client, const Request& request,
                                   std::string_view context);

void log_denial(Client& client, const Denial& denial, std::string_view context,
                std::string_view user);

}  // namespace seawall::wire
