#pragma once

#include "backend/commands/context.h"
#include "wire/headroom.h"
#include "wire/request.h"

/// Under a cap on the process's memory, a write that failed to allocate half-way could not be
/// undone. So it is refused beforehand, by an estimate. What is replayed is never refused.
///
/// The engine sees to what follows from a request's words. A handler that builds or returns more,
/// out of what is stored, asks for that before it changes anything.
namespace seawall::backend {

/// About what a word or a member costs beyond its bytes: in a table, a reply or the log.
inline constexpr size_t bytes_beside_a_word = 64;

Error no_room();
Status check_room(const Context& ctx, size_t bytes);
/// For changing `old`, which may be null, into a string of `size` bytes.
Status check_room_for_string(const Context& ctx, Entry* old, size_t size);
/// For a write's reply, and for an effect that is more than its words.
Status check_room_for_reply(const Context& ctx, size_t reply_bytes, size_t logged_bytes = 0);

/// Runs a part of a write that changes nothing, so that running out of memory there is only an
/// error.
template <class Step>
Status before_changing(Step step) {
  try {
    if constexpr (std::is_void_v<decltype(step())>) {
      step();
      return {};
    } else {
      return step();
    }
  } catch (const std::bad_alloc&) {
    return no_room();
  }
}

/// Before and after each request.
Status check_room_for(Context& ctx, const wire::Request& request);
void release_room(const Context& ctx);

}  // namespace seawall::backend
