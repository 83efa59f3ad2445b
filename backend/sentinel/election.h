#pragma once

#include <set>

#include "backend/sentinel/messages.h"

namespace seawall::backend::sentinel {

class Group;

/// Agrees with a group's other sentinels that its primary is down, and on who replaces it.
///
/// A sentinel votes once in an epoch, and saves that before it tells anyone. A leader needs the
/// quorum and a majority of all known sentinels. Whoever votes for another does not stand for twice
/// the failover timeout.
///
/// Sentinels stand in the order of their ids, a moment apart, so votes seldom split. If they do, a
/// candidate stands again at once, but then also needs the vote of every rival that may have won
/// without its knowing. A leader gives no vote, and a candidate that gives one withdraws.
class Election {
 public:
  explicit Election(Group& group) : group_(group) {}

  /// Does what is due. Returns the epoch that this sentinel has just won, if it has.
  std::optional<int64_t> advance();
  /// Another sentinel asks for the vote in `epoch`.
  void consider(std::string_view candidate, int64_t epoch);
  /// Takes a new epoch and its own vote in it. Fails if that cannot be saved.
  Result<int64_t> open_epoch();

  /// A failover that began at `start` has come to nothing, so the others get their turn.
  void stand_back(Millis start);
  /// The same, but only for as long as there is no replica to promote.
  void await_replica();
  /// The group has another primary, or starts afresh.
  void reset();

  bool is_standing() const { return standing_.has_value(); }
  /// How many votes make a majority, and how many sentinels answer; both count this one.
  size_t majority() const;
  size_t usable() const;

  Vote vote;
  /// Since then a quorum has found the primary down.
  std::optional<Millis> agreed_since;

 private:
  struct Candidacy {
    int64_t epoch;
    Millis start;
  };

  void gather_opinions();
  bool may_stand();
  Millis turn() const;
  bool cast(std::string_view candidate, int64_t epoch);
  size_t needed() const;
  size_t votes_for(std::string_view candidate) const;
  bool has_won() const;
  bool is_over();
  void concede();
  /// Doubles with each election that it loses.
  Millis backoff() const;

  Group& group_;
  std::optional<Candidacy> standing_;
  std::optional<Millis> ready_since_;
  Millis not_before_ = -for_ever;
  Millis lacks_replica_until_ = -for_ever;
  std::set<std::string> rivals_;
  Millis rivals_until_ = -for_ever;
  int defeats_ = 0;
};

}  // namespace seawall::backend::sentinel
