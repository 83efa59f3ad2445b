#include "backend/cluster/slot_keys.h"

#include "backend/store/slot_index.h"

namespace seawall::backend::cluster {
namespace {

template <class Visit>
void for_each_index(const Context& ctx, Visit visit) {
  for (size_t stripe = 0; stripe < Keyspace::stripe_count; ++stripe) {
    const auto lock = ctx.lock_stripe(stripe);
    if (const SlotIndex* index = ctx.keyspace.table(0, stripe).slots()) visit(*index);
  }
}

}  // namespace

size_t count_keys_in_slot(const Context& ctx, Slot slot) {
  size_t count = 0;
  for_each_index(ctx, [&](const SlotIndex& index) { count += index.count(slot); });
  return count;
}

std::vector<std::string> keys_in_slot(const Context& ctx, Slot slot, size_t limit) {
  std::vector<std::string> keys;
  for_each_index(ctx, [&](const SlotIndex& index) {
    if (keys.size() == limit) return;
    index.walk(slot, [&](const Entry* entry) {
      keys.emplace_back(entry->key());
      return keys.size() < limit;
    });
  });
  return keys;
}

SlotSet slots_with_keys(const Context& ctx) {
  SlotSet slots;
  for_each_index(ctx, [&](const SlotIndex& index) {
    index.for_each_slot([&](Slot slot) { slots.add(slot); });
  });
  return slots;
}

}  // namespace seawall::backend::cluster
