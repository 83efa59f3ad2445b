#pragma once

#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

inline bool is_postgres_url(std::string_view url) {
  return url.starts_with("postgresql://") || url.starts_with("postgres://");
}

/// Fails if libpq cannot read `url`, with a message that shows no part of it.
Result<SqlConnector> postgres_connector(const std::string& url);

}  // namespace seawall::proxy
