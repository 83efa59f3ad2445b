#include <algorithm>

#include "proxy/guard/held_read.h"
#include "proxy/guard/replies.h"

/// The cache-aside end of a HeldRead: waiting for fills, queuing for admission, taking leases.
namespace seawall::proxy {

/// Afterwards the read waits, or should look again, or has no missing key left.
void HeldRead::claim() {
  const auto locks = lock_rules();
  const Time now = caller_->executor().now();
  for (Part& part : parts_) {
    if (part.step != Step::missing) continue;
    should_look_again_ |= part.rule->leases().stored_since(part.digest, part.store_seen);
  }
  if (!should_look_again_ && !must_wait(now) && !must_queue(now)) take_leases(now, false);
}

bool HeldRead::must_wait(Time now) {
  if (released) return false;
  for (const Part& part : parts_) {
    if (part.step != Step::missing) continue;
    if (!part.rule->leases().worth_waiting_for(part.digest, now)) continue;
    leave_tickets(now);
    part.rule->leases().wait(part.digest, *this, now);
    waiting_in_ = part.rule;
    waiting_for_ = &part - parts_.data();
    return true;
  }
  return false;
}

bool HeldRead::must_queue(Time now) {
  for (Seat& seat : seats_) {
    if (!seat.ticket) continue;
    const auto part = std::find_if(parts_.begin(), parts_.end(), [&](const Part& candidate) {
      return candidate.step == Step::missing && candidate.rule == seat.rule;
    });
    if (part == parts_.end()) continue;
    if (!std::exchange(seat.joined, true)) Admission::join(*seat.ticket);
    const Admission::Entry entry = seat.rule->admission().enter(seat.ticket, *this, now);
    if (entry == Admission::Entry::let_go) count(*part, Counter::overloads);
    if (entry != Admission::Entry::queued) continue;
    seat.rule->leases().watch(part->digest, *this, now);
    waiting_in_ = seat.rule;
    return true;
  }
  return false;
}

void HeldRead::take_leases(Time now, bool final) {
  for (Part& part : parts_) {
    if (part.step != Step::missing) continue;
    const bool asks_backend = part.rule->shared() && !part.unreachable && !final;
    part.futile = part.rule->leases().is_futile(part.digest, now);
    part.rule->leases().grant(part.digest, asks_backend ? Holder() : caller_->holder(), now);
    for (const Seat& seat : seats_) {
      if (seat.joined && seat.rule == part.rule)
        seat.rule->admission().charge(seat.ticket, part.digest);
    }
    if (asks_backend) {
      part.step = Step::claiming;
    } else {
      give_nil(part, false);
    }
  }
  leave_tickets(now);
}

void HeldRead::give_nil(Part& part, bool claimed) {
  count(part, Counter::nils);
  part.step = Step::settled;
  part.rule->note_nil(part.key, read_, *caller_, {part.unreachable, claimed});
  // After a real miss the second read misses too, and needs no help.
  if (part.rule->config().profile.second_read != Profile::SecondRead::decides) {
    caller_->note_nil(part.digest);
  }
}

bool HeldRead::has_claims() const {
  return std::any_of(parts_.begin(), parts_.end(),
                     [](const Part& part) { return part.step == Step::claiming; });
}

/// One rule at a time. Once the read holds a lease it insists on the others, and so never waits.
void HeldRead::claim_shared() {
  if (std::exchange(claiming_, true)) return;
  std::vector<Part*> parts;
  std::vector<SharedLeases::Wish> wishes;
  for (Part& part : parts_) {
    if (part.step != Step::claiming || (!parts.empty() && part.rule != parts[0]->rule)) continue;
    parts.push_back(&part);
    wishes.push_back({std::string(part.key), released || part.futile});
  }
  Rule& rule = *parts[0]->rule;
  std::unique_lock locked(rule);
  const Duration overdue_after = rule.leases().overdue_after();
  locked.unlock();
  rule.shared()->claim(wishes, overdue_after,
                       [self = shared_from_this(), parts](const auto& claims) {
                         if (!self->ended_) self->take_claims(parts, claims);
                       });
}

void HeldRead::take_claims(const std::vector<Part*>& parts,
                           const std::vector<SharedLeases::Claim>& claims) {
  using Claim = SharedLeases::Claim;
  bool held_elsewhere = false;
  for (size_t at = 0; at < parts.size(); ++at) {
    Part& part = *parts[at];
    if (part.step != Step::claiming) continue;
    held_elsewhere |= claims[at] == Claim::held_elsewhere;
    if (claims[at] == Claim::filled) {
      part.rule->note_fill_elsewhere(part.digest);
      part.step = Step::missing;
      should_look_again_ = true;
    } else if (claims[at] == Claim::granted) {
      released = true;
      give_nil(part, true);
      const std::lock_guard locked(*part.rule);
      part.rule->leases().add_holder(part.digest, caller_->holder());
    }
  }
  const auto go_on = [self = shared_from_this()] {
    self->claiming_ = false;
    self->advance();
  };
  if (!held_elsewhere || released) return go_on();
  Executor& loop = caller_->executor();
  loop.post_at(loop.now() + SharedLeases::poll_interval, go_on);
}

void HeldRead::leave_tickets(Time now) {
  for (Seat& seat : seats_) {
    if (std::exchange(seat.joined, false)) seat.rule->admission().leave(*seat.ticket, now);
  }
}

void HeldRead::wake() {
  caller_->executor().post([self = shared_from_this()] {
    if (!self->waiting_in_) return;
    self->stop_waiting();
    self->should_look_again_ = true;
    self->advance();
  });
}

void HeldRead::peek() {
  caller_->executor().post([self = shared_from_this()] {
    if (!self->waiting_in_ || self->peeking_ || self->parts_[self->waiting_for_].unreachable)
      return;
    self->peeking_ = true;
    const Part& part = self->parts_[self->waiting_for_];
    const std::array<std::string_view, 2> words{"MGET", part.key};
    Read look = self->read_;
    if (look.kind == ReadKind::mget) look.words = words;
    self->cache_.look(look, [self, &part](std::span<const Found> found) {
      self->peeking_ = false;
      if (found[0].missing || is_error_reply(found[0].reply)) return;
      part.rule->note_fill_elsewhere(part.digest);
    });
  });
}

void HeldRead::stop_waiting() {
  if (!waiting_in_) return;
  const std::lock_guard locked(*std::exchange(waiting_in_, nullptr));
  at_key.unlink();
  at_ticket.unlink();
}

std::vector<std::unique_lock<Rule>> HeldRead::lock_rules() {
  std::vector<std::unique_lock<Rule>> locks;
  locks.reserve(seats_.size());
  for (const Seat& seat : seats_) locks.emplace_back(*seat.rule);
  return locks;
}

}  // namespace seawall::proxy
