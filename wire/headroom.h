#pragma once

#include <cstddef>
#include <cstdint>

/// Keeps a process with a cap on its memory (`ulimit -v` or `-d`) away from that cap. Most
/// allocations cannot fail cleanly, so what a client can make large asks here first, and a margin
/// is left for all the rest.
namespace seawall::wire {

/// Whether the process had such a cap when it started.
extern const bool memory_is_capped;

/// Clients' buffers may take half of the margin, so that a full store can still be read.
enum class Claim : uint8_t { store, buffer };

/// A large claim for the store is kept from other threads until this one calls `end_claims`.
bool fits_under_cap(size_t bytes, Claim claim);
void end_claims();

inline bool has_headroom(size_t bytes, Claim claim) {
  return !memory_is_capped || fits_under_cap(bytes, claim);
}

}  // namespace seawall::wire
