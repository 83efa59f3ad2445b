#include "proxy/upstream/remote/lane.h"

#include <algorithm>

#include "proxy/upstream/remote/pipeline.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

/// A few spare links are kept for long, and the rest of a burst only briefly.
constexpr size_t lasting_spares = 4;
constexpr Millis lasting_spare_life = 30s;
constexpr Millis spare_life = 500ms;
/// A replica that has not been seen to keep up for this many rounds is skipped.
constexpr uint32_t most_rounds_behind = 20;

void release(std::vector<Link*>& links) {
  for (Link* link : std::exchange(links, {})) link->held = false;
}

}  // namespace

Lane::Lane(Shared& shared, wire::EventLoop& loop) : shared_(shared), loop_(loop) {}

void Lane::adopt(std::shared_ptr<const Topology> topology) {
  const auto before = std::exchange(topology_, std::move(topology));
  std::map<Address, Station> former = std::exchange(stations_, {});
  const auto station = [&](const NodePtr& node) {
    if (const auto old = former.find(node->address);
        old != former.end() && old->second.node == node) {
      stations_.insert(former.extract(old));
    }
    return &stations_.try_emplace(node->address, Station{node}).first->second;
  };

  for (auto& entry : former) entry.second.replicas.clear();
  std::vector<Station*> shards;
  for (const Topology::Shard& shard : topology_->shards) {
    Station* const primary = shards.emplace_back(station(shard.primary));
    for (const NodePtr& replica : shard.replicas) primary->replicas.push_back(station(replica));
  }
  for (const NodePtr& other : topology_->others) station(other);
  primaries_.clear();
  for (const uint16_t shard : topology_->shard_of_slot) {
    primaries_.push_back(shard == Topology::no_shard ? nullptr : shards[shard]);
  }
  home_ = shards.empty() ? nullptr : shards[topology_->home];
  ++epoch_;

  for (auto& entry : former) {
    release(entry.second.shared_links);
    release(entry.second.spare_links);
  }
  const auto leads = [](const Topology& in, const NodePtr& node) {
    return std::any_of(in.shards.begin(), in.shards.end(),
                       [&](const Topology::Shard& shard) { return shard.primary == node; });
  };
  for (Link& link : links_) {
    if (leads(*before, link.node()) && !leads(*topology_, link.node())) link.lose_patience();
  }
  wake();
}

Station* Lane::station_at(const Address& address) {
  const auto found = stations_.find(address);
  return found == stations_.end() ? nullptr : &found->second;
}

void Lane::move_slot(uint16_t slot, Station& station) {
  if (slot < primaries_.size() && std::exchange(primaries_[slot], &station) != &station) ++epoch_;
}

Link* Lane::replica_link(uint16_t slot, uint32_t round, Protocol protocol, uint32_t db) {
  const Station* const station = primary(slot);
  if (!station) return nullptr;
  const uint32_t now = shared_.marks->round();
  for (size_t left = station->replicas.size(); left > 0; --left) {
    Station& replica = *station->replicas[++replica_turn_ % station->replicas.size()];
    const uint32_t passed = replica.node->passed;
    if (passed < round || passed + most_rounds_behind < now) continue;
    if (Link& link = shared_link(replica, Link::Use::replica, protocol, db); link.usable()) {
      return &link;
    }
  }
  return nullptr;
}

Link* Lane::borrow(Station& station, Protocol protocol, uint32_t db) {
  auto& spares = station.spare_links;
  const auto spare = std::find_if(spares.rbegin(), spares.rend(), [&](const Link* link) {
    return link->is_for(Link::Use::borrowed, protocol, db);
  });
  if (spare == spares.rend()) return borrow_new(station, protocol, db);
  Link* const link = *spare;
  spares.erase(std::next(spare).base());
  return link;
}

Link* Lane::borrow_new(Station& station, Protocol protocol, uint32_t db) {
  if (!Loan::available(shared_)) return nullptr;
  return &links_.emplace_back(*this, station.node, Link::Use::borrowed, protocol, db);
}

void Lane::give_back(Link& link) {
  Station* const station = station_at(link.node()->address);
  link.held = !link.spent && link.is_up() && station && station->node == link.node();
  link.unused = {};
  if (link.held) station->spare_links.push_back(&link);
}

void Lane::pump_soon(Pipeline& pipeline) {
  if (std::exchange(pipeline.is_due, true)) return;
  due_.push_back(&pipeline);
  if (due_.size() > 1) return;
  loop_.post([this] {
    for (Pipeline* due : std::exchange(due_, {})) {
      due->is_due = false;
      due->pump();
    }
  });
}

void Lane::pump_later(Pipeline& pipeline) {
  if (!std::exchange(pipeline.is_waiting, true)) waiting_.push_back(&pipeline);
}

void Lane::wake() {
  for (Pipeline* pipeline : std::exchange(waiting_, {})) {
    pipeline->is_waiting = false;
    pump_soon(*pipeline);
  }
}

void Lane::trim_spares(Station& station, Millis elapsed) {
  const bool plenty = station.spare_links.size() > lasting_spares || !Loan::available(shared_);
  std::erase_if(station.spare_links, [&](Link* link) {
    link->unused += elapsed;
    link->held = link->is_up() && link->unused < (plenty ? spare_life : lasting_spare_life);
    return !link->held;
  });
}

void Lane::tick(Millis elapsed) {
  for (Link& link : links_) link.tick(elapsed);
  for (auto& entry : stations_) trim_spares(entry.second, elapsed);
  links_.remove_if([](const Link& link) { return !link.held && link.is_idle(); });
  wake();
}

}  // namespace seawall::proxy::remote
