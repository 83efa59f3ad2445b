#pragma once

#include <optional>
#include <string>

#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// Says when one stage may query its origin: a circuit breaker, and a cap on queries at once.
///
/// Three failures in a row open it. Calls are then refused with the last error, except for one
/// trial after each pause. After a success the cap starts at two and doubles with each further one,
/// so that a database that has only just recovered is not flooded. The stage's lock guards it.
class Breaker {
 public:
  explicit Breaker(size_t max_queries) : max_queries_(max_queries), cap_(max_queries) {}

  bool is_open() const { return failures_ >= failures_to_open; }
  /// False while a call would have to wait for a query to end.
  bool can_decide() const { return is_open() || running_ < cap_; }
  /// Gives the error for a call that is refused. Otherwise a query starts, and `end` must follow.
  std::optional<std::string> begin(Time now);
  /// `error` is empty after a success.
  void end(const std::optional<std::string>& error, Time now);
  /// Instead of `end`, if no query was needed after all.
  void cancel() { --running_; }

 private:
  static constexpr size_t failures_to_open = 3;

  size_t max_queries_;
  size_t cap_;
  size_t running_ = 0;
  size_t failures_ = 0;
  std::string last_error_;
  Duration pause_{};
  Time next_trial_;
};

}  // namespace seawall::proxy
