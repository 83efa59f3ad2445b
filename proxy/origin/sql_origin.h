#pragma once

#include "proxy/origin/origin.h"
#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// An origin that gives each of its workers a connection made by `connect`.
std::unique_ptr<Origin> make_sql_origin(const OriginOptions& options, const SqlConnector& connect);

}  // namespace seawall::proxy
