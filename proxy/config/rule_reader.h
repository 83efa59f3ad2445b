#pragma once

#include <string_view>
#include <vector>

#include "proxy/config/config.h"
#include "proxy/config/section.h"

namespace seawall::proxy {

/// Reads one `[[rule]]`, and refuses the combinations that cannot work.
RuleConfig read_rule(const Section& section, const std::vector<OriginOptions>& origins);

}  // namespace seawall::proxy
