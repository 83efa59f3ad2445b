#pragma once

#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// Fails if libpq cannot read `url`, with a message that shows no part of it.
Result<SqlConnector> postgres_connector(const std::string& url);

}  // namespace seawall::proxy
