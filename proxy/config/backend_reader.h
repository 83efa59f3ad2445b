#pragma once

#include "proxy/config/config.h"
#include "proxy/config/section.h"

namespace seawall::proxy {

void read_backend(const Section& section, Config& config);
/// Reads the keys of a rule that are about the backend.
void read_rule_backend(const Section& section, const BackendConfig& backend, RuleConfig& rule);

}  // namespace seawall::proxy
