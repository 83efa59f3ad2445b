#pragma once

#include "wire/acl/users.h"

/// Who may ask the admin listener.
namespace seawall::proxy {

/// Whether a Host header names this machine. A web page whose own name has been pointed at
/// 127.0.0.1 can reach the listener, but its browser then sends that name.
bool names_loopback(std::string_view host);

/// The user whose password an Authorization header holds, as Basic or as a Bearer token; else null.
/// A name that no user has stands for the default user. One who has no password cannot log in.
std::shared_ptr<const wire::Permissions> log_in(const wire::Users& users,
                                                std::string_view authorization);

/// Whether the user may run this subcommand of SEAWALL.
bool may_run(const wire::Permissions& user, std::string_view subcommand);

}  // namespace seawall::proxy
