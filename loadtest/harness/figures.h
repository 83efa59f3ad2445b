#pragma once

#include "loadtest/harness/client.h"

namespace seawall::loadtest {

/// A field of a gateway's INFO protection, or a figure of its first rule that has one so named.
size_t figure(Client& gateway, std::string_view name);

}  // namespace seawall::loadtest
