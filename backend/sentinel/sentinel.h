#pragma once

#include "backend/sentinel/group.h"

namespace seawall::backend::sentinel {

/// A sentinel's state and decisions. It does no I/O and reads no clock but through its World.
///
/// If its clock jumps or it is kept from running, all that it has timed is in doubt. It then tilts:
/// for a while it watches and votes, but finds no one down and gives no orders.
class Sentinel {
 public:
  using Groups = std::map<std::string, Group, std::less<>>;

  /// The answer to SENTINEL IS-MASTER-DOWN-BY-ADDR.
  struct Opinion {
    bool is_down = false;
    Vote vote;
  };

  explicit Sentinel(World& its_world) : world(its_world) {}

  /// Takes the first step. However long it took to get here is no reason to tilt.
  void start() {
    next_step_ = world.now();
    step();
  }
  /// Does all that is due.
  void step();
  void wake_by(Millis time);
  /// Takes a hello, from a node's channel or from its sender. Ignores what is none.
  void hear(std::string_view message);
  /// Unless `candidate` is "*", it also asks for the vote in `epoch`.
  Opinion opinion(std::string_view host, int64_t port, int64_t epoch, std::string_view candidate);

  Groups& groups() { return groups_; }
  const Groups& groups() const { return groups_; }
  /// Errors have no RESP code.
  Result<Group*> monitor(std::string_view name, const Address& primary, int64_t quorum);

  int64_t current_epoch() const { return current_epoch_; }
  void restore_epoch(int64_t epoch) { current_epoch_ = std::max(current_epoch_, epoch); }
  void learn_epoch(int64_t epoch, const Group& source);

  Status save();
  /// For what a crash may lose. A burst of such changes is saved together.
  void save_soon();
  bool has_unsaved_changes() const { return next_save_ != for_ever; }

  /// Empty for a name that is not allowed, or that `World::resolve` does not know.
  std::optional<Address> locate(std::string_view host, uint16_t port, bool wait = false) const;
  /// How clients and other sentinels are told of it.
  const std::string& shown(const Address& address) const {
    return options.announce_hostnames ? address.host : address.ip;
  }

  bool is_tilted() const { return tilted_since_.has_value(); }
  std::optional<Millis> tilted_since() const { return tilted_since_; }
  /// When it last stopped tilting.
  Millis trusted_since() const { return trusted_since_; }

  World& world;
  std::string id;
  /// Where it listens, and its `requirepass`, which it also tries on other sentinels.
  uint16_t port = 0;
  std::string own_password;
  Options options;
  Timings timings;

 private:
  void check_clock();

  Groups groups_;
  int64_t current_epoch_ = 0;
  Millis last_save_ = -for_ever;
  Millis next_save_ = for_ever;
  /// Before the start and during a step, no alarm is set.
  Millis next_step_ = -for_ever;
  std::optional<Millis> tilted_since_;
  Millis trusted_since_ = -for_ever;
};

}  // namespace seawall::backend::sentinel
