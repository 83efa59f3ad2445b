#pragma once

#include <string_view>

#include "backend/commands/context.h"

namespace seawall::backend {

inline constexpr std::string_view out_of_memory_error =
    "OOM command not allowed when used memory > 'maxmemory'.";

/// Evicts keys by the policy until the store is within maxmemory. The caller holds no stripe.
/// Returns false if nothing is left that the policy may evict. A large excess is not evicted in
/// one go: the rest follows between other work, and meanwhile writes are let through.
bool make_room(Context& ctx);

}  // namespace seawall::backend
