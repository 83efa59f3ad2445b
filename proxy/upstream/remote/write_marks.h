#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "wire/hash.h"

namespace seawall::proxy::remote {

/// What all threads know of recent writes, without a lock and in fixed memory. It tells whether a
/// replica, or a copy in a near cache, may stand in for the primary. Keys share marks, so it may
/// take a key for written that was not, never the reverse.
class WriteMarks {
 public:
  struct Mark {
    std::atomic<uint32_t> under_way = 0;
    /// The round in which the last write ended.
    std::atomic<uint32_t> round = 0;
    std::atomic<uint32_t> version = 0;
  };

  Mark& of(uint64_t key_hash) { return marks_[key_hash >> (64 - bits)]; }
  Mark& of(std::string_view key) { return of(hash_key(key)); }
  Mark& every_key() { return every_key_; }

  static void begin_write(Mark& mark) {
    ++mark.under_way;
    ++mark.version;
  }
  /// Comes before the writer is answered.
  void end_write(Mark& mark) const {
    const uint32_t now = round_;
    for (uint32_t seen = mark.round; seen < now && !mark.round.compare_exchange_weak(seen, now);) {
    }
    ++mark.version;
    --mark.under_way;
  }
  void touch_every_key() {
    begin_write(every_key_);
    end_write(every_key_);
  }

  /// The monitor starts a round, and then asks the primaries how far their logs have come.
  uint32_t next_round() { return ++round_; }
  uint32_t round() const { return round_; }
  /// The round that a replica must have passed to serve a key with this mark.
  uint32_t round_needed(const Mark& mark) const {
    if (mark.under_way > 0 || every_key_.under_way > 0) return UINT32_MAX;
    return std::max<uint32_t>(mark.round, every_key_.round) + 1;
  }

  /// Whether every primary reports the writes that do not come through this gateway.
  void set_tracked(bool tracked) {
    if (tracked != (tracking_changes_ % 2 == 1)) ++tracking_changes_;
  }
  /// A copy is good for as long as this is what it was before the copy was asked for.
  uint64_t version(const Mark& mark) const {
    return uint64_t{mark.version} + every_key_.version + tracking_changes_;
  }
  /// The version for a copy that is about to be asked for; empty if none may be made now.
  std::optional<uint64_t> version_to_copy(const Mark& mark) const {
    const uint64_t current = version(mark);
    const bool quiet = mark.under_way == 0 && every_key_.under_way == 0;
    return quiet && tracking_changes_ % 2 == 1 ? std::optional(current) : std::nullopt;
  }

 private:
  static constexpr unsigned bits = 18;

  std::vector<Mark> marks_{size_t{1} << bits};
  Mark every_key_;
  std::atomic<uint32_t> round_ = 0;
  std::atomic<uint32_t> tracking_changes_ = 0;
};

}  // namespace seawall::proxy::remote
