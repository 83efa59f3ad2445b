#pragma once

#include "backend/sentinel/node.h"

namespace seawall::backend::sentinel {

/// The replica to promote: one that has the primary's data before one that may not, and then by
/// priority, offset and run id. Null if none answers, may be promoted and is recent enough.
Node* best_replica(Group& group, bool only_fresh);

/// The leader's work: choose a replica, promote it, and point the others at it. The group switches
/// to the new primary, and everyone is told, as soon as that has taken the role.
class Failover {
 public:
  Failover(Group& group, int64_t epoch, bool forced);

  /// Does what is due. False once it is over, done or not.
  bool advance();

  bool has_promoted() const { return step_ == Step::repointing; }
  bool is_promoting(const Node& node) const { return step_ == Step::promoting && &node == chosen_; }
  /// As SENTINEL MASTER names it.
  std::string_view state() const;

  const bool is_forced;

 private:
  enum class Step : uint8_t { choosing, promoting, repointing };

  void begin_choosing();
  bool choose();
  void promote();
  bool repoint();
  void follow_progress(Node& replica);

  Group& group_;
  const int64_t epoch_;
  const Millis start_;
  Step step_ = Step::choosing;
  Millis step_start_ = 0;
  Node* chosen_ = nullptr;
};

}  // namespace seawall::backend::sentinel
