#pragma once

#include <functional>

#include "backend/config/config.h"
#include "wire/result.h"

namespace seawall::wire {
class Server;
}

namespace seawall::backend {

/// Gives a server that has not started the limits and the users of `config`.
Status configure_server(wire::Server& server, const Config& config);

/// Reads the files that the tls-* directives name, if anything uses TLS. It changes all or nothing.
Status load_certificates(wire::Server& server, const Config& config);

/// Calls `listen` with each address of `bind`. It may fail for one that is marked optional.
Status for_each_bound_host(const Config& config,
                           const std::function<Status(const std::string&)>& listen);

/// Listens on `bind`, with `port` and `tls-port`, in the place of where the server listened before.
Status listen_on_tcp(wire::Server& server, const Config& config);

void apply_log_format(const Config& config);

/// Carries out what differs between two configurations, outside of the engine.
Status apply_changes(wire::Server& server, const Config& old, const Config& config);

}  // namespace seawall::backend
