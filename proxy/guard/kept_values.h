#pragma once

#include <list>
#include <unordered_map>

#include "proxy/guard/asker.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// Values in the gateway's own memory, each for `ttl`. Past `max_bytes` the oldest go sooner. Their
/// keys are marked. The owner's lock guards every call.
class KeptValues {
 public:
  static constexpr size_t max_bytes = size_t{64} << 20;

  KeptValues(Duration ttl, KeyMarks& marks) : ttl_(ttl), marks_(marks) {}

  void keep(std::string_view key, SharedRow row, Time now, Duration at_most = Duration::max());
  /// Null if there is none.
  SharedRow find(std::string_view key, Time now);
  void drop(KeyDigest key);
  void clear();
  void expire(Time now);

 private:
  struct Entry {
    Entry(KeyMarks& marks, KeyDigest digest) : mark(marks, digest) {}
    Mark mark;
    std::string key;
    SharedRow row;
    Time expiry;
    size_t bytes = 0;
  };

  Duration ttl_;
  KeyMarks& marks_;
  std::list<Entry> oldest_first_;
  std::unordered_map<KeyDigest, std::list<Entry>::iterator> by_key_;
  size_t bytes_ = 0;
};

}  // namespace seawall::proxy
