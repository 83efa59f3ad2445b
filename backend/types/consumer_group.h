#pragma once

#include <optional>
#include <string_view>

#include "backend/store/memory.h"
#include "backend/types/name_map.h"
#include "backend/types/ranked_tree.h"
#include "backend/types/stream_id.h"

namespace seawall::backend {

struct Consumer {
  std::string_view name;
  int64_t seen_at = 0;
  RankedTree<StreamId> pending;
};

/// An entry that was delivered and is not acknowledged yet.
struct Delivery {
  StreamId id;
  Consumer* consumer = nullptr;
  int64_t time = 0;
  uint64_t count = 0;

  int64_t idle(int64_t now) const { return now - std::clamp<int64_t>(time, 0, now); }
};

/// A group of a stream's readers. It keeps its own list of deliveries and those of its consumers in
/// step. A Delivery pointer lasts until a delivery is added or removed.
class ConsumerGroup {
 public:
  StreamId last_delivered;
  /// How many entries the stream had had when `last_delivered` was added, if that is known.
  std::optional<int64_t> entries_read;

  ConsumerGroup clone() const;
  size_t memory_usage() const;

  const NameMap<Consumer>& consumers() const { return consumers_; }
  Consumer* find_consumer(std::string_view name) { return find_named(consumers_, name); }
  const Consumer* find_consumer(std::string_view name) const {
    return find_named(consumers_, name);
  }
  /// The name is not in use.
  Consumer& add_consumer(std::string_view name, int64_t now);
  /// Its deliveries go with it.
  void remove_consumer(Consumer& consumer);

  const RankedTree<Delivery>& pending() const { return pending_; }
  Delivery* find_delivery(StreamId id) const;
  /// Adds a delivery, or replaces the one with its id.
  void record(const Delivery& delivery);
  bool acknowledge(StreamId id);

  /// Calls `visit(delivery)` from the id `from` on, for as long as it returns true: for the
  /// deliveries of `consumer`, or for all if that is null.
  template <class Visit>
  void walk_pending(const Consumer* consumer, StreamId from, Visit visit) const {
    if (consumer == nullptr) {
      pending_.walk(pending_.rank([&](const Delivery& d) { return d.id < from; }), false, visit);
    } else {
      const size_t rank = consumer->pending.rank([&](StreamId id) { return id < from; });
      consumer->pending.walk(rank, false, [&](StreamId id) { return visit(*find_delivery(id)); });
    }
  }

 private:
  NameMap<Consumer> consumers_;
  RankedTree<Delivery> pending_;
};

}  // namespace seawall::backend
