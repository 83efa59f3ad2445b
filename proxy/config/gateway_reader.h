#pragma once

#include "proxy/config/config.h"
#include "proxy/config/section.h"

namespace seawall::proxy {

/// The tables about the process: [gateway], then [admin], and [log].
void read_gateway(const Section& gateway, Config& config);
void read_admin(const Section& admin, Config& config);
void read_log(const Section& section, Config& config);

}  // namespace seawall::proxy
