#pragma once

#include <functional>
#include <optional>
#include <string>

namespace seawall::loadtest {

/// Runs one statement, and gives the first value that it selects. It throws on an error.
using SqlClient = std::function<std::optional<std::string>(const std::string& sql)>;

/// `url` is postgresql://, mysql:// or sqlite:FILE, as an origin's is.
SqlClient connect_sql(const std::string& url);

}  // namespace seawall::loadtest
