#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <vector>

#include "wire/hash.h"

namespace seawall::proxy {

/// Stages know a key by its seeded hash, so that their memory does not depend on its length.
using KeyDigest = uint64_t;

/// Counters that the KeyMarks of all rules share, so that their size does not grow with the rules.
class MarkTable {
 public:
  explicit MarkTable(unsigned bits) : counters_(size_t{1} << bits), shift_(64 - bits) {}
  std::atomic<uint16_t>& operator[](KeyDigest key) { return counters_[key >> shift_]; }

 private:
  std::vector<std::atomic<uint16_t>> counters_;
  unsigned shift_;
};

/// Tells the hit path, without a lock or a write, that no stage cares about a key. It may take an
/// unmarked key for marked, never the reverse. While nothing is marked the key is not even hashed.
class KeyMarks {
 public:
  explicit KeyMarks(MarkTable& table) : table_(table) {}

  void add(KeyDigest key) {
    ++table_[key];
    ++count_;
  }
  void remove(KeyDigest key) {
    --table_[key];
    --count_;
  }
  bool may_hold(std::string_view key) const { return count_ != 0 && table_[hash_key(key)] != 0; }

 private:
  MarkTable& table_;
  std::atomic<size_t> count_ = 0;
};

/// Marks a key for as long as it lives.
class Mark {
 public:
  Mark(KeyMarks& marks, KeyDigest key) : marks_(marks), key_(key) { marks_.add(key_); }
  Mark(const Mark&) = delete;
  ~Mark() { marks_.remove(key_); }

  KeyDigest key() const { return key_; }

 private:
  KeyMarks& marks_;
  KeyDigest key_;
};

}  // namespace seawall::proxy
