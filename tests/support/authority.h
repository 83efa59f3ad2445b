#pragma once

#include "loadtest/harness/authority.h"
#include "tests/support/servers.h"

namespace seawall::test {

using loadtest::Authority;

}  // namespace seawall::test
