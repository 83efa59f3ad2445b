#include <algorithm>

#include "proxy/guard/held_read.h"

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
  if (!should_look_again_ && !must_wait(now) && !must_queue(now)) take_leases(now);
}

bool HeldRead::must_wait(Time now) {
  if (released) return false;
  for (const Part& part : parts_) {
    if (part.step != Step::missing) continue;
    if (!part.rule->leases().worth_waiting_for(part.digest, now)) continue;
    leave_tickets(now);
    part.rule->leases().wait(part.digest, *this, now);
    waiting_in_ = part.rule;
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

void HeldRead::take_leases(Time now) {
  for (Part& part : parts_) {
    if (part.step != Step::missing) continue;
    part.rule->leases().grant(part.digest, caller_->holder(), now);
    for (const Seat& seat : seats_) {
      if (seat.joined && seat.rule == part.rule)
        seat.rule->admission().charge(seat.ticket, part.digest);
    }
    count(part, Counter::nils);
    part.step = Step::settled;
  }
  leave_tickets(now);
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
