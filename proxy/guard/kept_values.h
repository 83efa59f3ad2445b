#pragma once

#include "proxy/guard/asker.h"
#include "proxy/guard/recent.h"

namespace seawall::proxy {

/// Values in the gateway's own memory, each for `ttl`. Past `max_bytes` the oldest go sooner. Their
/// keys are marked. The owner's lock guards every call.
class KeptValues {
 public:
  static constexpr size_t max_bytes = size_t{64} << 20;

  KeptValues(Duration ttl, KeyMarks& marks) : values_(ttl, max_bytes, &marks) {}

  /// A `deadline` ends the value's life before its `ttl` does.
  void keep(std::string_view key, SharedRow row, Time now, Time deadline = Time::max());
  /// Null if there is none.
  SharedRow find(std::string_view key, Time now);
  void drop(KeyDigest key) { values_.remove(key); }
  void clear() { values_.clear(); }
  void expire(Time now) { values_.expire(now); }

 private:
  struct Kept {
    std::string key;
    SharedRow row;
    Time deadline;
  };

  Recent<Kept> values_;
};

}  // namespace seawall::proxy
