#pragma once

#include <boost/intrusive/list.hpp>
#include <memory>

#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// A place in an intrusive list that an object can leave without knowing the list.
using Link =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, Link T::*link>
using LinkedList = boost::intrusive::list<T, boost::intrusive::member_hook<T, Link, link>,
                                          boost::intrusive::constant_time_size<false>>;

/// A connection's token. Each of its open leases keeps a copy, so the copies count them.
class Holder {
 public:
  bool holds_lease() const { return token_.use_count() > 1; }

 private:
  std::shared_ptr<const char> token_ = std::make_shared<char>();
};

/// A cache-aside read that waits for a fill or for admission, in one rule at a time. That rule's
/// lock guards the fields.
class Waiter {
 public:
  /// Asks the read to look at the cache again, later and on its own thread.
  virtual void wake() = 0;
  /// As `wake`, but the read keeps its place, and only reports a fill that was made elsewhere.
  virtual void peek() = 0;
  virtual bool connection_holds_lease() const = 0;

  Link at_key;
  Link at_ticket;
  Time waiting_since;
  /// The read may be what a holder waits for, so it no longer waits for any lease.
  bool released = false;

 protected:
  ~Waiter() = default;
};

template <class Waiters>
void wake_first(Waiters& waiters) {
  Waiter& waiter = waiters.front();
  waiters.pop_front();
  waiter.wake();
}

template <class Waiters>
void wake_all(Waiters& waiters) {
  while (!waiters.empty()) wake_first(waiters);
}

}  // namespace seawall::proxy
