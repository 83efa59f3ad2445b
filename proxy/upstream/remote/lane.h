#pragma once

#include <list>
#include <map>

#include "proxy/upstream/remote/link.h"
#include "wire/commands/slot.h"

namespace seawall::proxy::remote {

/// The slot of a call that any shard can serve.
inline constexpr uint16_t any_slot = wire::slot_count;

/// A node as one thread sees it.
struct Station {
  NodePtr node;
  std::vector<Link*> shared_links;
  /// Borrowed links that have been given back.
  std::vector<Link*> spare_links;
  std::vector<Station*> replicas;
};

/// One thread's way to the backend: its copy of the slot map, its links, and the pipelines that
/// wait for either. A Station lasts until the next `adopt`; a Link for as long as it is held.
class Lane {
 public:
  Lane(Shared& shared, wire::EventLoop& loop);

  Shared& shared() const { return shared_; }
  wire::EventLoop& loop() const { return loop_; }
  const Topology& topology() const { return *topology_; }
  /// Changes whenever a slot may have got another primary. Never 0.
  uint64_t epoch() const { return epoch_; }
  void adopt(std::shared_ptr<const Topology> topology);

  /// Null if the slot has none.
  Station* primary(uint16_t slot) const {
    return slot < primaries_.size() ? primaries_[slot] : slot == any_slot ? home_ : nullptr;
  }
  /// Null for an address that the backend has not named as one of its nodes.
  Station* station_at(const Address& address);
  void move_slot(uint16_t slot, Station& station);

  Link& shared_link(Station& station, Link::Use use, Protocol protocol, uint32_t db) {
    for (Link* link : station.shared_links) {
      if (link->is_for(use, protocol, db)) return *link;
    }
    return *station.shared_links.emplace_back(
        &links_.emplace_back(*this, station.node, use, protocol, db));
  }
  /// A usable link to a replica of `slot` that has passed `round`; null if there is none.
  Link* replica_link(uint16_t slot, uint32_t round, Protocol protocol, uint32_t db);
  /// Null if too many are borrowed. The link may have yet to connect.
  Link* borrow(Station& station, Protocol protocol, uint32_t db);
  /// The same, but never one that has been used.
  Link* borrow_new(Station& station, Protocol protocol, uint32_t db);
  void give_back(Link& link);

  /// Has `pipeline` pumped after the handlers that are ready now, or else by the next tick.
  void pump_soon(Pipeline& pipeline);
  void pump_later(Pipeline& pipeline);
  /// Something that pipelines wait for has happened.
  void wake();
  void tick(Millis elapsed);

 private:
  void trim_spares(Station& station, Millis elapsed);

  Shared& shared_;
  wire::EventLoop& loop_;
  std::vector<Station*> primaries_;
  Station* home_ = nullptr;
  uint64_t epoch_ = 1;
  std::shared_ptr<const Topology> topology_ = std::make_shared<Topology>();
  std::map<Address, Station> stations_;
  std::list<Link> links_;
  size_t replica_turn_ = 0;
  std::vector<Pipeline*> due_;
  std::vector<Pipeline*> waiting_;
};

}  // namespace seawall::proxy::remote
