#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "wire/acl/selector.h"
#include "wire/net/event_loop.h"
#include "wire/relaxed.h"

namespace seawall::wire {

/// The latest refused requests and logins, for ACL LOG.
class DenialLog {
 public:
  struct Entry {
    Denial denial;
    /// "toplevel", "multi" or "lua".
    std::string_view context;
    std::string user;
    std::string client;
    Clock::time_point time;
    int64_t count = 1;
  };

  /// A repeat of a recent entry is counted in that one.
  void add(Entry entry);
  /// Newest first.
  std::deque<Entry> entries() const;
  void clear();

  Relaxed<size_t> max_entries = 128;

 private:
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace seawall::wire
