#pragma once

#include <filesystem>

#include "proxy/origin/sql_connection.h"

namespace seawall::proxy {

/// Opens `file` for reading only, and never makes it.
SqlConnector sqlite_connector(const std::filesystem::path& file);

}  // namespace seawall::proxy
