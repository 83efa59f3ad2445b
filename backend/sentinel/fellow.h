#pragma once

#include "backend/sentinel/instance.h"
#include "backend/sentinel/messages.h"

namespace seawall::backend::sentinel {

/// Another sentinel of a group, and what it has said of the group's primary.
class Fellow final : public Instance {
 public:
  Fellow(Group& group, Address where, std::string_view its_id)
      : Instance(group, std::move(where)), id(its_id) {}

  void hang_up() override;
  std::string_view type() const override { return "sentinel"; }
  std::string name() const override { return id; }

  /// Asks whether it finds the primary down, unless it has been asked within `interval`.
  void poll(Millis interval);
  /// Asks once for its vote in `epoch`, and again only if the connection is lost first.
  void canvass(int64_t epoch);
  bool has_answered(int64_t epoch) const { return answered_epoch_ == epoch; }
  /// An opinion that it has not repeated for a while no longer counts.
  bool finds_primary_down() const;
  /// What it has said, and the answers that are on their way, no longer count.
  void forget_opinion();

  const std::string id;
  Vote vote;
  Millis last_hello = steady_since;

 private:
  std::pair<std::string_view, std::string_view> login() const override;
  void greet() override;
  void ask_about_primary(int64_t epoch, bool for_vote);

  Millis asked_ = -for_ever;
  Millis found_down_ = -for_ever;
  bool awaits_answer_ = false;
  int64_t asked_epoch_ = 0;
  int64_t answered_epoch_ = 0;
  uint64_t topic_ = 0;
};

}  // namespace seawall::backend::sentinel
