#include "backend/types/consumer_group.h"

namespace seawall::backend {
namespace {

struct Below {
  StreamId id;
  bool operator()(StreamId other) const { return other < id; }
  bool operator()(const Delivery& delivery) const { return delivery.id < id; }
};

template <class Item>
void erase_id(RankedTree<Item>& tree, StreamId id) {
  tree.erase(tree.rank(Below{id}));
}

}  // namespace

ConsumerGroup ConsumerGroup::clone() const {
  ConsumerGroup copy;
  copy.last_delivered = last_delivered;
  copy.entries_read = entries_read;
  for (const auto& [name, consumer] : consumers_) copy.add_consumer(name, consumer.seen_at);
  pending_.for_each([&](Delivery delivery) {
    delivery.consumer = copy.find_consumer(delivery.consumer->name);
    copy.record(delivery);
  });
  return copy;
}

size_t ConsumerGroup::memory_usage() const {
  return sizeof(*this) + consumers_.size() * sizeof(NameMap<Consumer>::value_type) +
         pending_.size() * (sizeof(Delivery) + sizeof(StreamId));
}

Consumer& ConsumerGroup::add_consumer(std::string_view name, int64_t now) {
  auto& [stored_name, consumer] = *consumers_.try_emplace(memory::String(name)).first;
  consumer.name = stored_name;
  consumer.seen_at = now;
  return consumer;
}

void ConsumerGroup::remove_consumer(Consumer& consumer) {
  consumer.pending.for_each([&](StreamId id) { erase_id(pending_, id); });
  consumers_.erase(consumers_.find(consumer.name));
}

Delivery* ConsumerGroup::find_delivery(StreamId id) const {
  Delivery* found = pending_.last_where([&](const Delivery& other) { return other.id <= id; });
  return found != nullptr && found->id == id ? found : nullptr;
}

void ConsumerGroup::record(const Delivery& delivery) {
  const Consumer* previous_owner = nullptr;
  if (Delivery* known = find_delivery(delivery.id)) {
    previous_owner = known->consumer;
    if (previous_owner != delivery.consumer) erase_id(known->consumer->pending, delivery.id);
    *known = delivery;
  } else {
    pending_.insert(delivery, Below{delivery.id});
  }
  if (previous_owner != delivery.consumer)
    delivery.consumer->pending.insert(delivery.id, Below{delivery.id});
}

bool ConsumerGroup::acknowledge(StreamId id) {
  const Delivery* delivery = find_delivery(id);
  if (delivery == nullptr) return false;
  erase_id(delivery->consumer->pending, id);
  erase_id(pending_, id);
  return true;
}

}  // namespace seawall::backend
