#pragma once

#include "loadtest/harness/postgres.h"
#include "tests/support/authority.h"

namespace seawall::test {

using loadtest::Postgres;

}  // namespace seawall::test
