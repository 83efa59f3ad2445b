#include "proxy/upstream/remote/monitor.h"

#include <algorithm>
#include <set>

#include "wire/log.h"

namespace seawall::proxy::remote {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_period = 50ms;
/// While all is calm and no replica is read from, nodes are polled at one tick in this many.
constexpr uint64_t calm_ticks = 5;
constexpr auto urgency_lasts = 1s;
constexpr auto between_lessons = 1s;

/// Redis refuses a prefix that another one covers.
std::vector<std::string> near_cache_prefixes(const std::vector<RuleConfig>& rules) {
  std::set<std::string> sorted;
  for (const RuleConfig& rule : rules) {
    if (rule.is_on() && rule.near_cache) sorted.emplace(rule.match.prefix());
  }
  std::vector<std::string> prefixes;
  for (const std::string& prefix : sorted) {
    if (prefixes.empty() || !prefix.starts_with(prefixes.back())) prefixes.push_back(prefix);
  }
  return prefixes;
}

std::string primaries_of(const Layout& layout) {
  std::string names;
  for (const Layout::Shard& shard : layout.shards) names += " " + shard.primary.text();
  return names;
}

}  // namespace

Monitor::Monitor(Shared& shared, wire::EventLoop& loop, Publish publish)
    : shared_(shared),
      loop_(loop),
      publish_(std::move(publish)),
      probes_(shared, loop),
      discovery_(shared.cluster ? discover_cluster(shared, probes_)
                 : shared.config.kind == BackendConfig::Kind::sentinel
                     ? discover_by_sentinels(shared, probes_, loop)
                     : discover_standalone(shared, probes_)),
      tracked_prefixes_(near_cache_prefixes(shared.rules)),
      timer_(loop) {
  loop.post([this] { tick(); });
  timer_.every(tick_period, [this] { tick(); });
}

void Monitor::follow_rules() {
  const std::vector<std::string> prefixes = near_cache_prefixes(shared_.rules);
  if (std::exchange(tracked_prefixes_, prefixes) != prefixes) shared_.marks->set_tracked(false);
}

void Monitor::tick() {
  follow_layout();
  follow_shards();
  learn_commands();
  note_health();
  if (shared_.topology_in_doubt.exchange(false) || layout_.shards.empty()) {
    urgent_until_ = loop_.now() + urgency_lasts;
  }
  const bool urgent = loop_.now() < urgent_until_;
  if (ticks_++ % calm_ticks == 0 || urgent || shared_.uses_replicas) {
    const uint32_t round = shared_.marks ? shared_.marks->next_round() : 0;
    for (auto& entry : probes_.all()) entry.second.poll(round);
  }
  discovery_->poll(urgent);
}

void Monitor::follow_layout() {
  Layout layout = discovery_->layout();
  const auto home =
      std::find_if(layout.shards.begin(), layout.shards.end(),
                   [this](const auto& shard) { return !probes_.at(shard.primary).is_down(); });
  layout.home = home == layout.shards.end() ? 0 : home - layout.shards.begin();
  if (layout == layout_) return;

  const bool new_primaries = primaries_of(layout) != primaries_of(layout_);
  if (new_primaries) log::info("Backend primaries:{}", primaries_of(layout));
  if (shared_.marks && (new_primaries || layout.shard_of_slot != layout_.shard_of_slot)) {
    shared_.marks->set_tracked(false);
    shared_.marks->touch_every_key();
  }
  layout_ = std::move(layout);
  publish_(std::make_shared<const Topology>(resolve(layout_)));
}

Topology Monitor::resolve(const Layout& layout) {
  std::set<Address> named;
  const auto node = [&](const Address& address) {
    named.insert(address);
    return probes_.at(address).node();
  };
  Topology topology{.shard_of_slot = layout.shard_of_slot, .home = layout.home};
  for (const Layout::Shard& shard : layout.shards) {
    topology.shards.push_back({node(shard.primary), {}, shard.first_slot});
    for (const Address& replica : shard.replicas) {
      topology.shards.back().replicas.push_back(node(replica));
    }
  }
  for (const Address& other : layout.others) topology.others.push_back(node(other));
  std::erase_if(probes_.all(), [&](const auto& entry) { return !named.contains(entry.first); });
  return topology;
}

void Monitor::follow_shards() {
  bool tracked = true;
  for (const Layout::Shard& shard : layout_.shards) {
    Probe& primary = probes_.at(shard.primary);
    if (!primary.answers()) shared_.topology_in_doubt = true;
    for (const Address& replica : shard.replicas) probes_.at(replica).compare_with(primary);
    primary.track(tracked_prefixes_);
    tracked = tracked && primary.is_tracked();
  }
  if (shared_.uses_near_cache) shared_.marks->set_tracked(tracked && !layout_.shards.empty());
}

void Monitor::note_health() {
  const std::lock_guard lock(health_mutex_);
  health_.nodes.clear();
  const auto add = [this](const Address& address, size_t shard, bool is_primary) {
    Probe& probe = probes_.at(address);
    if (const auto time = probe.take_round_trip()) health_.latency.add(*time);
    health_.nodes.push_back(probe.health(shard, is_primary));
  };
  for (size_t shard = 0; shard < layout_.shards.size(); ++shard) {
    add(layout_.shards[shard].primary, shard, true);
    for (const Address& replica : layout_.shards[shard].replicas) add(replica, shard, false);
  }
}

BackendHealth Monitor::health() const {
  const std::lock_guard lock(health_mutex_);
  return health_;
}

void Monitor::learn_commands() {
  if (layout_.shards.empty() || loop_.now() < next_lesson_) return;
  Probe& teacher = probes_.at(layout_.shards[layout_.home].primary);
  if (!teacher.answers() || !shared_.commands_in_doubt.exchange(false)) return;
  next_lesson_ = loop_.now() + between_lessons;
  teacher.peer().ask({"COMMAND"}, [this](const Result<wire::Value>& reply) {
    if (!reply.ok() || reply->items.empty()) return;
    // Requests under way point into earlier catalogues, so each different one is kept.
    const Catalogue& told = catalogues_.emplace_back(*reply);
    const auto same = std::find_if(catalogues_.begin(), catalogues_.end(),
                                   [&](const auto& one) { return one.has_same_commands(told); });
    catalogue_ = &*same;
    shared_.fields_expire = same->has("hpttl");
    if (&*same != &told) catalogues_.pop_back();
  });
}

}  // namespace seawall::proxy::remote
