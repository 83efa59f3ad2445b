#pragma once

#include <cstddef>

#include "wire/commands/command.h"

namespace seawall::wire {

/// Argument indexes from `first` up to but not including `end`.
struct KeyRange {
  size_t first = 0;
  size_t end = 0;
  size_t step = 1;
};

/// Empty if the request is malformed; its handler then says how.
KeyRange find_keys(const KeySpec& spec, Args args);

/// Calls `visit(index, use)` for each key (and shard channel) of a request of the right arity.
template <class Visit>
void for_each_key(const Command& command, Args args, Visit&& visit) {
  for (const KeySpec& spec : command.keys) {
    if (spec.find == KeySpec::Find::none) return;
    const KeyRange range = find_keys(spec, args);
    for (size_t index = range.first; index < range.end; index += range.step) visit(index, spec.use);
  }
}

/// The table gives the most that SET and BITFIELD can do with a key; this gives what they will.
uint16_t exact_use(const Command& command, Args args, uint16_t use);

}  // namespace seawall::wire
