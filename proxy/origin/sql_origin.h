#pragma once

#include "proxy/origin/origin.h"
#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// An origin that gives each of its workers a connection made by `connect`.
std::unique_ptr<Origin> make_sql_origin(const OriginOptions& options, const SqlConnector& connect);

/// Has an origin that a reload has replaced keep no idle connection to a database, which allows
/// only so many. It still answers calls. Any other kind of origin is left as it is.
void close_idle_connections(Origin& origin);

}  // namespace seawall::proxy
