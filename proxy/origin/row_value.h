#pragma once

#include "proxy/origin/origin.h"
#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// What the cache holds for a row with these value columns.
Row row_of(std::span<const Cell> values, RowShape shape);

Row failed_row(std::string message);

}  // namespace seawall::proxy
