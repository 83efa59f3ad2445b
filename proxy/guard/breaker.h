#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_set>

#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// Says when one stage may query its origin: a circuit breaker, and a cap on queries at once.
///
/// Three failures in a row open it. Calls are then refused with the last error, except for one
/// trial after each pause. After a success the cap starts at two and doubles with each further one,
/// so that a database that has only just recovered is not flooded. The stage's lock guards it.
///
/// An id that fails again may be broken itself, and says nothing of the others. So calls that only
/// repeat failed ids have a circuit of their own, and neither open the other nor take its trials.
class Breaker {
 public:
  using Ids = std::span<const KeyDigest>;

  explicit Breaker(size_t max_queries) : max_queries_(max_queries), cap_(max_queries) {}

  /// Whether calls are refused whatever their ids.
  bool is_open() const { return for_others_.is_open(); }
  /// False while a call would have to wait for a query to end.
  bool can_decide() const { return is_open() || running_ < cap_; }
  /// Gives the error for a call that is refused. Otherwise a query starts, and `end` must follow.
  std::optional<std::string> begin(Ids ids, Time now);
  /// `error` is empty after a success.
  void end(Ids ids, const std::optional<std::string>& error, Time now);
  /// Instead of `end`, if no query was needed after all.
  void cancel() { --running_; }

 private:
  class Circuit {
   public:
    bool is_open() const { return failures_ >= failures_to_open; }
    bool take_trial(Time now);
    void count_failure(Time now);

   private:
    static constexpr size_t failures_to_open = 3;

    size_t failures_ = 0;
    Duration pause_{};
    Time next_trial_;
  };

  bool only_repeats(Ids ids) const;

  size_t max_queries_;
  size_t cap_;
  size_t running_ = 0;
  std::string last_error_;
  /// The first ids that have failed since the last success.
  std::unordered_set<KeyDigest> failed_;
  Circuit for_repeats_;
  Circuit for_others_;
};

}  // namespace seawall::proxy
