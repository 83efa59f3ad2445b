#include "backend/sentinel/sentinel.h"

#include "backend/config/config.h"
#include "backend/sentinel/directives.h"
#include "wire/net/address.h"

namespace seawall::backend::sentinel {
namespace {

/// It steps at least this often, so that a pause shows as lateness.
constexpr Millis heartbeat = 250;
/// Less lateness than this is the scheduler's.
constexpr Millis shortest_pause = 50;
constexpr Millis between_saves = 100;
constexpr Millis between_failed_saves = 1000;

}  // namespace

void Sentinel::step() {
  check_clock();
  const Millis now = world.now();
  next_step_ = -for_ever;
  for (auto& [name, group] : groups_) {
    if (group.next_wake() <= now) group.advance();
  }
  if (next_save_ <= now) std::ignore = save();
  Millis next = std::min(now + heartbeat, next_save_);
  for (const auto& [name, group] : groups_) next = std::min(next, group.next_wake());
  next_step_ = std::max(next, now);
  world.wake_at(next_step_);
}

void Sentinel::wake_by(Millis time) {
  time = std::max(time, world.now());
  if (time < next_step_) world.wake_at(next_step_ = time);
}

void Sentinel::check_clock() {
  const Millis now = world.now();
  const Millis late = now - next_step_;
  if (late > shortest_pause) {
    for (const auto& [name, group] : groups_) {
      group.for_each_instance([late](Instance& instance) { instance.excuse(late); });
    }
  }
  if (late > timings.tilt_trigger) {
    tilted_since_ = now;
    world.announce("+tilt", "#tilt mode entered");
  } else if (tilted_since_ && now >= *tilted_since_ + timings.tilt_period) {
    tilted_since_.reset();
    trusted_since_ = now;
    world.announce("-tilt", "#tilt mode exited");
    for (auto& [name, group] : groups_) group.stir();
  }
}

void Sentinel::hear(std::string_view message) {
  const std::optional<Hello> hello = Hello::parse(message);
  if (!hello || hello->id == id) return;
  const auto found = groups_.find(hello->group);
  if (found != groups_.end()) found->second.hear(*hello);
}

Sentinel::Opinion Sentinel::opinion(std::string_view host, int64_t primary_port, int64_t epoch,
                                    std::string_view candidate) {
  for (auto& [name, group] : groups_) {
    const Address& primary = group.primary().address;
    if (primary.port != primary_port) continue;
    const auto named = locate(host, primary.port);
    if (!primary.matches(host, primary_port) && !(named && named->matches(primary))) continue;
    const bool is_down = group.primary().is_down() && !is_tilted();
    if (!is_id(candidate) || candidate == id) return {is_down};
    group.election.consider(candidate, epoch);
    return {is_down, group.election.vote};
  }
  return {};
}

Result<Group*> Sentinel::monitor(std::string_view name, const Address& primary, int64_t quorum) {
  if (quorum < 1) return Error("Quorum must be 1 or greater.");
  // The name goes into hellos and events, which have no quoting.
  if (!is_host_name(name)) return Error("A master's name is printable, without blanks or commas.");
  const auto [entry, added] = groups_.try_emplace(std::string(name), *this, name, primary, quorum);
  if (!added) return Error("Duplicate master name.");
  return &entry->second;
}

void Sentinel::learn_epoch(int64_t epoch, const Group& source) {
  if (epoch <= current_epoch_) return;
  current_epoch_ = epoch;
  save_soon();
  source.warn("+new-epoch", std::to_string(epoch));
}

Status Sentinel::save() {
  Status status = world.save(directives_of(*this));
  last_save_ = world.now();
  next_save_ = status.ok() ? for_ever : last_save_ + between_failed_saves;
  return status;
}

void Sentinel::save_soon() {
  next_save_ = std::min(next_save_, last_save_ + between_saves);
  wake_by(next_save_);
}

std::optional<Address> Sentinel::locate(std::string_view host, uint16_t its_port, bool wait) const {
  if (const auto ip = wire::parse_ip(host)) return Address{*ip, *ip, its_port};
  if (!options.resolve_hostnames || !is_host_name(host)) return std::nullopt;
  const std::string name = wire::lower(host);
  const auto ip = world.resolve(name, wait);
  return ip ? std::optional(Address{name, *ip, its_port}) : std::nullopt;
}

}  // namespace seawall::backend::sentinel
