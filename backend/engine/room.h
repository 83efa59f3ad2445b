#pragma once

#include "backend/commands/context.h"
#include "wire/request.h"

/// Under a cap on the process's memory, a write that failed to allocate half-way could not be
/// undone. So it is refused beforehand, by an estimate. What is replayed is never refused.
namespace seawall::backend {

Error no_room();
Status check_room(const Context& ctx, size_t bytes);
/// For changing `old`, which may be null, into a string of `size` bytes.
Status check_room_for_string(const Context& ctx, Entry* old, size_t size);
/// For all that the request stores of its own words, or copies from its keys.
Status check_room_for(Context& ctx, const wire::Request& request);

}  // namespace seawall::backend
