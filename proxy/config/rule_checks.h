#pragma once

#include "proxy/config/config.h"
#include "proxy/config/section.h"

namespace seawall::proxy {

/// Refuses the combinations of a rule's keys that cannot work.
void check_rule(const Section& section, const RuleConfig& rule,
                const std::vector<OriginOptions>& origins);

}  // namespace seawall::proxy
