#pragma once

#include "proxy/console.h"

namespace seawall::proxy {

/// All figures in Prometheus's text format. Threads' own counters are summed now, by the caller's.
std::string metrics_text(const Console& console);

}  // namespace seawall::proxy
