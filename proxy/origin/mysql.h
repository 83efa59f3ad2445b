#pragma once

#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

inline bool is_mysql_url(std::string_view url) {
  return url.starts_with("mysql://") || url.starts_with("mariadb://");
}

Result<SqlConnector> mysql_connector(const std::string& url);

}  // namespace seawall::proxy
