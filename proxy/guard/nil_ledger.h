#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "proxy/guard/executor.h"
#include "proxy/guard/key_marks.h"
#include "proxy/guard/stripes.h"

namespace seawall::proxy {

/// The nils of all rules that no store has matched yet, and whether a delete has met them since.
///
/// It has a fixed size and allocates nothing, so a flood of misses can pass through it. When a set
/// is full its oldest key goes, and those that a delete has met go last. Thread-safe.
class NilLedger {
 public:
  struct Key {
    int db;
    KeyDigest digest;
  };
  enum class Match : uint8_t {
    none,
    fresh,
    doubtful,  ///< A delete came between one of the key's nils and this store.
  };

  void add_nil(Key key, Time now, Duration ttl);
  void add_delete(Key key);
  /// Without `db`, of every database.
  void add_flush(std::optional<int> db);
  /// Strikes off one nil, unless the store only `continues` an earlier one.
  Match add_store(Key key, const Executor& clock, bool continues);
  bool may_hold(Key key) const { return find(key).has_value(); }

 private:
  static constexpr size_t sets = 16'384;
  static constexpr size_t ways = 8;

  struct Entry {
    Time expiry;
    /// Nils that outnumber the key's stores are forgotten then, even if others come and go.
    Time surplus_expiry;
    Time doubtful_until;
    int db = 0;
    uint32_t nils : 31 = 0;
    uint32_t awaits_store : 1 = false;

    void doubt() { doubtful_until = expiry; }
  };
  /// 0 for a free way. Read without the lock, so that most stores need none.
  struct alignas(32) Tags {
    std::array<std::atomic<uint32_t>, ways> of_way{};
  };

  static size_t set_of(Key key) { return (key.digest + key.db) % sets; }
  static uint32_t tag_of(Key key) { return static_cast<uint32_t>(key.digest >> 32) | 1; }
  std::optional<size_t> find(Key key) const;
  size_t make_room(size_t set, Time now);
  Entry& entry_at(size_t set, size_t way) { return entries_[set * ways + way]; }

  std::vector<Tags> tags_{sets};
  std::vector<Entry> entries_{sets * ways};
  /// By set.
  Stripes<std::mutex, 64> locks_;
};

}  // namespace seawall::proxy
