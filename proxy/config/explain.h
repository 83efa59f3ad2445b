#pragma once

#include <string>
#include <string_view>

#include "proxy/config/config.h"

namespace seawall::proxy {

/// Says which rule takes `key` in database `db`, and what it would do. It asks no origin.
std::string explain(const Config& config, int db, std::string_view key);

}  // namespace seawall::proxy
