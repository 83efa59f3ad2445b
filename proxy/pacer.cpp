#include "proxy/pacer.h"

#include <poll.h>

#include <algorithm>

#include "wire/acl/users.h"
#include "wire/session/client.h"

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

/// How soon a waiting request notices a hang-up, turns that were given back, and a reload.
constexpr Duration look_interval = 250ms;
constexpr Duration patience_after_hang_up = 30s;

bool has_hung_up(const wire::Client& client) {
  pollfd watch{.fd = client.descriptor(), .events = POLLRDHUP};
  return ::poll(&watch, 1, 0) > 0;
}

}  // namespace

bool Pacer::has_turn(wire::Client& client, const std::shared_ptr<RateLimiter>& limiter,
                     Executor& loop) {
  sleeper_.reset();
  if (limiter_ != limiter || user_.get() != &client.user()) follow(client, limiter);
  if (!allowance_) return true;
  const Time now = client.loop().now();
  if (turn_) {
    turn_ = std::min(*turn_, allowance_->last_turn());
  } else if (!close_at_) {
    turn_ = allowance_->book(now);
  } else if (allowance_->last_turn() <= now + look_interval) {
    turn_ = allowance_->book(now);
    close_at_ = now + patience_after_hang_up;
  }
  if (turn_ && *turn_ <= now) return true;
  wait(client, loop, now);
  return false;
}

void Pacer::give_turn_back() {
  if (std::exchange(turn_, std::nullopt)) allowance_->refund();
}

void Pacer::follow(wire::Client& client, const std::shared_ptr<RateLimiter>& limiter) {
  limiter_ = limiter;
  user_ = client.shared_user();
  allowance_ = limiter_->allowance_of(user_->name());
  turn_.reset();
}

void Pacer::wait(wire::Client& client, Executor& loop, Time now) {
  const Time next_look = now + look_interval;
  if (!close_at_ && turn_ > next_look && has_hung_up(client)) {
    give_turn_back();
    close_at_ = now + patience_after_hang_up;
  }
  if (close_at_ && now >= *close_at_) {
    return client.kill("it has hung up, and its user's rate limit leaves no turn for it");
  }
  sleeper_ = std::make_shared<wire::Client*>(&client);
  loop.post_at(std::min(turn_.value_or(next_look), next_look), [weak = std::weak_ptr(sleeper_)] {
    if (const auto sleeper = weak.lock()) (*sleeper)->resume();
  });
}

}  // namespace seawall::proxy
