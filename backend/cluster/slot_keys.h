#pragma once

#include "backend/cluster/slot_set.h"
#include "backend/commands/context.h"

/// The keys of a slot, found through each stripe's SlotIndex. The caller holds no stripe, or is
/// alone. Keys that have expired count until they are swept.
namespace seawall::backend::cluster {

size_t count_keys_in_slot(const Context& ctx, Slot slot);
std::vector<std::string> keys_in_slot(const Context& ctx, Slot slot, size_t limit);
SlotSet slots_with_keys(const Context& ctx);

}  // namespace seawall::backend::cluster
