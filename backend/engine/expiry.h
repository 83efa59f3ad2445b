#pragma once

#include <chrono>

#include "backend/commands/context.h"

namespace seawall::backend {

inline constexpr std::chrono::microseconds sweep_slice(250);

/// Goes on through this thread's share of the stripes for one `sweep_slice`, dropping expired keys
/// and finishing resizes. Returns whether it ran out of time before the end of the round.
bool sweep_stripes(Context& ctx);

}  // namespace seawall::backend
