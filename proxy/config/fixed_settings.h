#pragma once

#include "proxy/config/config.h"

namespace seawall::proxy {

/// Gives `next` the values that the gateway `started` with, for the settings that only a restart
/// can change. Returns the names of those that differed.
std::vector<std::string> keep_fixed_settings(const Config& started, Config& next);

}  // namespace seawall::proxy
