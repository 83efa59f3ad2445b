#pragma once

namespace seawall::loadtest {

/// Keeps a mixed load on a gateway for `minutes` while things around it fail, and prints what came
/// of it. Says whether every reply was right, nothing hung, and memory and descriptors stayed flat.
bool run_soak(double minutes);

}  // namespace seawall::loadtest
