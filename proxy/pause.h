#pragma once

#include <span>

#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// From another thread: runs `task` while every one of `loops` waits between two of its own. This
/// lets them read what `task` changes without a lock. They do not wait long for a loop that is
/// busy: they go on, and are asked again when it is free.
void while_paused(std::span<Executor* const> loops, const Task& task);

}  // namespace seawall::proxy
