#pragma once

#include "backend/commands/context.h"

/// Blocking commands. A parked command waits in line at each of its keys. Whoever writes one of
/// them runs alone, and before it lets anyone else in, runs the parked commands again in order and
/// sends each reply to its client's thread.
namespace seawall::backend {

/// Puts the running request's client in line. The stripes of the keys are held. It fails if
/// they are too many.
Status begin_wait(Context& ctx, const Wait& wait);
/// Alone: serves the clients that wait for `ctx.worker.ready_keys`.
void serve_waiters(Context& ctx);
/// Takes `ctx.client`, which has left, out of line. No stripe is held.
void abandon_wait(Context& ctx);
/// Alone: what a blocked client waits to run.
std::optional<wire::Request> parked_request(wire::Client& client);
/// Alone: ends another client's wait with `error`, or if that is empty, as its timeout would.
/// Says whether it was waiting.
bool interrupt_wait(Context& ctx, wire::Client& client, std::string_view error);

}  // namespace seawall::backend
