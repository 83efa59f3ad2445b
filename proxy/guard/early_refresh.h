#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "proxy/config/duration.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// Early refresh for one rule: follows values that arrived as fills, and says when one is both busy
/// and about to expire.
///
/// A hit does not show its key's TTL, and must stay cheap. So the TTL is asked for off the hit
/// path, soon after the fill and again when the end should be near. Only for that last stretch is
/// the key marked as `due`, and only then do its hits come here. The rule's lock guards every call.
class EarlyRefresh {
 public:
  /// Half of the room is kept for keys that are known to be busy.
  static constexpr size_t max_keys = 32'768;
  static constexpr size_t max_key_bytes = 1024;

  struct Question {
    std::string key;
    uint64_t serial;
  };

  EarlyRefresh(KeyMarks& followed, KeyMarks& due) : followed_(followed), due_(due) {}

  void follow(std::string_view key, bool busy, Time now);
  void forget(KeyDigest key);
  void forget_all();

  /// The keys whose TTL should be asked for now, each to be given to `learn`.
  std::vector<Question> tick(Time now);
  void learn(const Question& question, std::optional<Millis> ttl, Duration fill_time, Time now);
  Time next_tick() const { return agenda_.empty() ? Time::max() : agenda_.begin()->first; }

  /// Counts a hit, and says whether the key should now be refreshed.
  bool hit(KeyDigest key);
  /// A reader got nil for the key. If it `stays_due`, its hits still come to the guard.
  void spend(KeyDigest key, bool stays_due);
  /// Whether a reader got such a nil, and the key has not changed since.
  bool is_spent(KeyDigest key) const;

 private:
  using Agenda = std::multimap<Time, KeyDigest>;

  struct Entry {
    Entry(KeyMarks& marks, KeyDigest digest) : followed(marks, digest) {}

    Mark followed;
    std::optional<Mark> due;
    std::string key;
    Time filled_at;
    uint64_t serial = 0;
    int hits = 0;
    bool spent = false;
    std::optional<Agenda::iterator> appointment;
  };

  KeyMarks& followed_;
  KeyMarks& due_;
  std::unordered_map<KeyDigest, Entry> entries_;
  Agenda agenda_;
  uint64_t fills_ = 0;
};

}  // namespace seawall::proxy
