#include "wire/acl/denial_log.h"

#include <algorithm>

namespace seawall::wire {

void DenialLog::add(Entry entry) {
  constexpr size_t compared = 10;
  constexpr size_t max_name = 1024;
  constexpr std::chrono::minutes repeat_window(1);
  entry.denial.object = entry.denial.object.substr(0, max_name);
  entry.user = entry.user.substr(0, max_name);

  const std::lock_guard lock(mutex_);
  const auto recent_end = entries_.begin() + std::min(compared, entries_.size());
  const auto same = std::find_if(entries_.begin(), recent_end, [&](const Entry& old) {
    return old.denial.reason == entry.denial.reason && old.denial.object == entry.denial.object &&
           old.context == entry.context && old.user == entry.user &&
           entry.time - old.time <= repeat_window;
  });
  if (same != recent_end) {
    entry.count += same->count;
    entries_.erase(same);
  }
  entries_.push_front(std::move(entry));
  entries_.resize(std::min<size_t>(entries_.size(), max_entries));
}

std::deque<DenialLog::Entry> DenialLog::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

void DenialLog::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

}  // namespace seawall::wire
