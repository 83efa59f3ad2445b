#pragma once

#include "backend/sentinel/election.h"
#include "backend/sentinel/failover.h"
#include "backend/sentinel/fellow.h"
#include "backend/sentinel/options.h"

namespace seawall::backend::sentinel {

class Sentinel;

/// A primary, its replicas and the other sentinels that watch it: what Redis calls a master.
///
/// Answers only record what was said, and `stir` the group. All decisions are made in `advance`,
/// whose every look at the clock goes through `due`. So it runs when there is news and when a wait
/// is over, and has no tick.
class Group {
 public:
  /// Past this many nodes, or sentinels, further ones are not watched.
  static constexpr size_t max_members = 256;

  Group(Sentinel& owner, std::string_view its_name, Address primary, int64_t quorum);
  Group(const Group&) = delete;

  void advance();
  Millis now() const;
  const Timings& timings() const;
  /// Whether `time` has come. If not, `advance` runs when it does.
  bool due(Millis time);
  void wake_by(Millis time);
  void stir() { wake_by(now()); }
  Millis next_wake() const { return next_wake_; }

  Node& primary() const { return *primary_; }
  /// The primary is among them.
  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }
  const std::vector<std::unique_ptr<Fellow>>& fellows() const { return fellows_; }
  void for_each_instance(const std::function<void(Instance&)>& visit) const;
  Fellow* find_fellow(std::string_view id) const;
  /// These add it unless it is known. Null if there is no room.
  Node* meet_node(const Address& address);
  Fellow* meet_fellow(const Address& address, std::string_view id);
  /// Forgets the replicas, the other sentinels and any failover.
  void reset();

  std::string hello(Link& link) const;
  void hear(const Hello& hello);

  /// The failover that this sentinel leads.
  const Failover* failover() const { return failover_ ? &*failover_ : nullptr; }
  /// Fails over without an election. The error is a reply.
  Status force_failover();
  /// `role` tells the reconfiguration script whether this sentinel brought that about.
  void switch_to(Node& node, int64_t epoch, std::string_view role);
  /// When it last took another node for the primary.
  Millis switched() const { return switched_; }

  /// These announce an event. A warning also goes to the notification script.
  void note(std::string_view event, const Instance& subject, std::string_view more = {}) const;
  void warn(std::string_view event, const Instance& subject, std::string_view more = {}) const;
  void warn(std::string_view event, std::string_view text) const;

  Sentinel& sentinel;
  const std::string name;
  GroupOptions options;
  /// The epoch of the failover that chose the primary. Of two views, the higher one holds.
  int64_t config_epoch = 0;
  Election election{*this};

 private:
  std::string describe(const Instance& instance) const;
  void end_failover();
  void correct_strays();

  Millis next_wake_ = for_ever;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<Fellow>> fellows_;
  Node* primary_;
  Millis switched_;
  std::optional<Failover> failover_;
};

}  // namespace seawall::backend::sentinel
