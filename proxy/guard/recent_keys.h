#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// A set that forgets a key after `ttl`, or sooner when it is the oldest of `max_keys`.
class RecentKeys {
 public:
  /// With `marks`, the keys are marked while they are held.
  RecentKeys(Duration ttl, size_t max_keys, KeyMarks* marks = nullptr)
      : ttl_(ttl), max_keys_(max_keys), marks_(marks) {}

  void add(KeyDigest key, Time now);
  bool contains(KeyDigest key, Time now);
  void remove(KeyDigest key);
  void clear();

 private:
  struct Entry {
    KeyDigest key = 0;
    Time expiry;
    std::optional<Mark> mark;
  };

  void expire(Time now);

  Duration ttl_;
  size_t max_keys_;
  KeyMarks* marks_;
  std::list<Entry> oldest_first_;
  std::unordered_map<KeyDigest, std::list<Entry>::iterator> by_key_;
};

}  // namespace seawall::proxy
