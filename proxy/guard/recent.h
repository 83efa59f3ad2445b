#pragma once

#include <list>
#include <optional>
#include <unordered_map>
#include <variant>

#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// A map that forgets an entry after `ttl`. When the entries' weights add up to more than
/// `capacity`, the oldest go sooner. The owner's lock guards every call.
template <class Value>
class Recent {
 public:
  /// With `marks`, the keys are marked while they are held.
  Recent(Duration ttl, size_t capacity, KeyMarks* marks = nullptr)
      : ttl_(ttl), capacity_(capacity), marks_(marks) {}

  void add(KeyDigest key, Time now, Value value = {}, size_t weight = 1) {
    expire(now);
    remove(key);
    if (weight > capacity_) return;
    while (weight_ + weight > capacity_) remove(oldest_first_.front().key);
    Entry& entry = oldest_first_.emplace_back();
    entry.key = key;
    entry.expiry = now + ttl_;
    entry.weight = weight;
    entry.value = std::move(value);
    if (marks_) entry.mark.emplace(*marks_, key);
    weight_ += weight;
    by_key_.emplace(key, std::prev(oldest_first_.end()));
  }

  /// Null if there is none.
  const Value* find(KeyDigest key, Time now) {
    expire(now);
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nullptr : &found->second->value;
  }
  bool contains(KeyDigest key, Time now) { return find(key, now) != nullptr; }

  void remove(KeyDigest key) {
    const auto node = by_key_.extract(key);
    if (!node) return;
    weight_ -= node.mapped()->weight;
    oldest_first_.erase(node.mapped());
  }

  void clear() {
    by_key_.clear();
    oldest_first_.clear();
    weight_ = 0;
  }

  void expire(Time now) {
    while (!oldest_first_.empty() && oldest_first_.front().expiry <= now) {
      remove(oldest_first_.front().key);
    }
  }

 private:
  struct Entry {
    KeyDigest key = 0;
    Time expiry;
    size_t weight = 0;
    Value value;
    std::optional<Mark> mark;
  };

  Duration ttl_;
  size_t capacity_;
  KeyMarks* marks_;
  std::list<Entry> oldest_first_;
  std::unordered_map<KeyDigest, typename std::list<Entry>::iterator> by_key_;
  size_t weight_ = 0;
};

using RecentKeys = Recent<std::monostate>;

}  // namespace seawall::proxy
