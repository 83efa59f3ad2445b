#pragma once

#include "backend/config/config.h"
#include "proxy/config/config.h"

namespace seawall::proxy {

/// The engine's configuration, from `[backend.options]` and `[gateway]`. It fails for a directive
/// that is wrong or is not the backend's to set, and for a rule in a database that does not exist.
Result<backend::Config> engine_config(const Config& config);

}  // namespace seawall::proxy
