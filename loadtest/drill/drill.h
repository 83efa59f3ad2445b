#pragma once

namespace seawall::loadtest {

/// Stages every scenario on the gateway beside this program, with protection off and then on, and
/// prints what reached the database.
void run_drill();

}  // namespace seawall::loadtest
