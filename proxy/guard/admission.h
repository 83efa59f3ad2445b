#pragma once

#include <list>
#include <map>
#include <memory>

#include "proxy/config/config.h"
#include "proxy/guard/key_marks.h"
#include "proxy/guard/waiter.h"

namespace seawall::proxy {

/// Miss admission for one rule: `max_misses` places, and a queue in order of arrival.
///
/// The misses of one MGET or pipeline share a Ticket, and so a place. A ticket keeps its place
/// while a read that joined it is undecided or a key that was charged to it is unfilled, unless it
/// goes overdue. The rule's lock guards every call, and the tickets.
class Admission {
 public:
  class Ticket;
  using TicketPtr = std::shared_ptr<Ticket>;

  enum class Entry {
    admitted,
    queued,
    let_go,  ///< There was no place in time, and `on_overload` allows the miss anyway.
  };

  Admission(const RuleConfig& config, KeyMarks& marks) : config_(config), marks_(marks) {}

  static TicketPtr new_ticket();
  static void join(Ticket& ticket);
  void leave(Ticket& ticket, Time now);
  /// For a read that has joined `ticket`. If that is queued, `waiter` is woken when it no longer
  /// is.
  Entry enter(const TicketPtr& ticket, Waiter& waiter, Time now);
  /// The read got nil for `key`, so its place is in use until `key` is filled.
  void charge(const TicketPtr& ticket, KeyDigest key);
  /// Takes a place for `key` alone if one is free at once.
  bool try_take(KeyDigest key, Time now);
  void fill(KeyDigest key, Time now);

  void tick(Time now, Duration overdue_after);
  bool is_idle() const { return admitted_.empty() && !has_queue(); }

 private:
  using Tickets = std::list<TicketPtr>;

  struct Charge {
    Charge(KeyMarks& marks, KeyDigest key, Ticket& owner) : mark(marks, key), ticket(owner) {}
    Mark mark;
    Ticket& ticket;
    Link in_ticket;
    std::multimap<KeyDigest, Charge>::iterator position;
  };

  bool has_queue() const { return !queued_.empty() || !late_.empty(); }
  bool has_free_place() const { return admitted_.size() < config_.max_misses; }
  static void move(TicketPtr ticket, Tickets* list, Time now);
  void vacate(Ticket& ticket, Time now);
  void admit_from_queue(Time now);
  void let_overflow_go(Time now);

  const RuleConfig& config_;
  KeyMarks& marks_;
  /// In order of their last progress.
  Tickets admitted_;
  Tickets queued_;
  /// The front of the queue, which has waited for half of `max_wait`.
  Tickets late_;
  std::multimap<KeyDigest, Charge> charges_;
  /// How many of `late_` should have been let go by `last_tick_`.
  double owed_ = 0;
  Time last_tick_;
};

}  // namespace seawall::proxy
