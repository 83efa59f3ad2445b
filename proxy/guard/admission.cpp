#include "proxy/guard/admission.h"

#include <algorithm>

namespace seawall::proxy {

class Admission::Ticket {
 public:
  Tickets* list = nullptr;
  Tickets::iterator position;
  Time since;
  size_t undecided_reads = 0;
  bool let_go = false;
  LinkedList<Charge, &Charge::in_ticket> charges;
  LinkedList<Waiter, &Waiter::at_ticket> waiters;
};

Admission::TicketPtr Admission::new_ticket() { return std::make_shared<Ticket>(); }

void Admission::join(Ticket& ticket) { ++ticket.undecided_reads; }

void Admission::leave(Ticket& ticket, Time now) {
  if (--ticket.undecided_reads > 0) return;
  ticket.let_go = false;
  if (ticket.list && ticket.charges.empty()) vacate(ticket, now);
}

Admission::Entry Admission::enter(const TicketPtr& ticket, Waiter& waiter, Time now) {
  if (ticket->let_go) return Entry::let_go;
  if (!ticket->list) move(ticket, has_free_place() ? &admitted_ : &queued_, now);
  if (ticket->list == &admitted_) return Entry::admitted;
  ticket->waiters.push_back(waiter);
  return Entry::queued;
}

void Admission::charge(const TicketPtr& ticket, KeyDigest key) {
  if (ticket->list != &admitted_) return;
  // An MGET may name a key many times, and will fill it once.
  const auto [first, last] = charges_.equal_range(key);
  const auto is_own = [&](const auto& other) { return &other.second.ticket == ticket.get(); };
  if (std::any_of(first, last, is_own)) return;
  const auto position = charges_.emplace(std::piecewise_construct, std::forward_as_tuple(key),
                                         std::forward_as_tuple(marks_, key, *ticket));
  position->second.position = position;
  ticket->charges.push_back(position->second);
}

bool Admission::try_take(KeyDigest key, Time now) {
  if (!has_free_place()) return false;
  const TicketPtr ticket = new_ticket();
  move(ticket, &admitted_, now);
  charge(ticket, key);
  return true;
}

void Admission::fill(KeyDigest key, Time now) {
  const auto charge = charges_.lower_bound(key);
  if (charge == charges_.end() || charge->first != key) return;
  Ticket& ticket = charge->second.ticket;
  charges_.erase(charge);
  if (ticket.charges.empty() && ticket.undecided_reads == 0) return vacate(ticket, now);
  move(*ticket.position, &admitted_, now);
}

void Admission::tick(Time now, Duration overdue_after) {
  while (!admitted_.empty() && now >= admitted_.front()->since + overdue_after) {
    vacate(*admitted_.front(), now);
  }
  if (config_.on_overload == Overload::miss) let_overflow_go(now);
  last_tick_ = now;
}

/// Takes `ticket` out of its list, and appends it to `list` if there is one.
void Admission::move(TicketPtr ticket, Tickets* list, Time now) {
  Ticket& moved = *ticket;
  if (moved.list) moved.list->erase(moved.position);
  moved.list = list;
  moved.since = now;
  if (list) moved.position = list->insert(list->end(), std::move(ticket));
}

void Admission::vacate(Ticket& ticket, Time now) {
  while (!ticket.charges.empty()) charges_.erase(ticket.charges.front().position);
  move(*ticket.position, nullptr, now);
  admit_from_queue(now);
}

void Admission::admit_from_queue(Time now) {
  while (has_free_place() && has_queue()) {
    const TicketPtr next = (late_.empty() ? queued_ : late_).front();
    move(next, &admitted_, now);
    wake_all(next->waiters);
  }
}

/// Goes at the one steady pace that empties `late_` just as its last ticket reaches `max_wait`.
void Admission::let_overflow_go(Time now) {
  if (late_.empty()) {
    owed_ = 0;
  } else {
    const std::chrono::duration<double> left = late_.back()->since + config_.max_wait - last_tick_;
    const double share = left > now - last_tick_ ? (now - last_tick_) / left : 1;
    owed_ += (static_cast<double>(late_.size()) - owed_) * share;
  }
  for (; owed_ >= 1 && !late_.empty(); --owed_) {
    const TicketPtr ticket = late_.front();
    move(ticket, nullptr, now);
    ticket->let_go = true;
    wake_all(ticket->waiters);
  }
  while (!queued_.empty() && now >= queued_.front()->since + config_.max_wait / 2) {
    move(queued_.front(), &late_, queued_.front()->since);
  }
}

}  // namespace seawall::proxy
