#pragma once

#include <memory>
#include <optional>

#include "proxy/rate_limiter.h"

namespace seawall::wire {
class Client;
class User;
}  // namespace seawall::wire

namespace seawall::proxy {

/// Holds one connection to its user's rate limit, on the connection's thread.
///
/// A client that hangs up may have given up, or may only have ended its input and still await its
/// replies. So its requests still run, but give their turns back and take only those that nobody
/// else wants. Otherwise clients that give up and try again would run up a debt without end.
class Pacer {
 public:
  /// Whether the request on offer may run now. If not, the client is resumed when it should ask
  /// again. `loop` is the client's.
  bool has_turn(wire::Client& client, const std::shared_ptr<RateLimiter>& limiter, Executor& loop);
  /// The request has run.
  void spend_turn() { turn_.reset(); }
  void give_turn_back();

 private:
  void follow(wire::Client& client, const std::shared_ptr<RateLimiter>& limiter);
  void wait(wire::Client& client, Executor& loop, Time now);

  /// The allowance that this limiter gives this user.
  std::shared_ptr<RateLimiter> limiter_;
  std::shared_ptr<wire::User> user_;
  Allowance* allowance_ = nullptr;
  /// When the request on offer may run, once it has been booked.
  std::optional<Time> turn_;
  /// Set once the client has hung up: when it is closed unless it gets a turn.
  std::optional<Time> close_at_;
  /// Dropping it calls off the wake-up.
  std::shared_ptr<wire::Client*> sleeper_;
};

}  // namespace seawall::proxy
