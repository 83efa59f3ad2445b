#pragma once

#include "proxy/config/config.h"
#include "proxy/upstream/upstream.h"
#include "wire/session/server.h"

namespace seawall::proxy {

/// The standalone, Sentinel or Cluster backend that `config` names, which need not be up.
/// `protection_info` gives the lines of that section of INFO.
std::unique_ptr<Upstream> open_remote(wire::Server& server, const Config& config,
                                      std::function<std::string()> protection_info);

}  // namespace seawall::proxy
