#pragma once

#include <functional>
#include <memory>

#include "proxy/config/config.h"
#include "proxy/upstream/upstream.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// Whether the engine takes `[backend.options]`, and has the databases that the rules name.
Status check_embedded(const Config& config);

/// The bundled engine, called directly on the server's own threads. `protection_info` gives the
/// lines of that section of INFO.
Result<std::unique_ptr<Upstream>> open_embedded(wire::Server& server, const Config& config,
                                                std::function<std::string()> protection_info);

}  // namespace seawall::proxy
