#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "proxy/guard/key_marks.h"

namespace seawall::proxy {

/// A set of fixed size, in which a new digest may push an old one out. One thread at a time adds.
/// Any may ask and remove, without a lock, and without a write unless the digest is there.
class DigestSet {
 public:
  explicit DigestSet(size_t capacity) : buckets_(capacity / ways) {}

  bool contains(KeyDigest digest) const {
    const auto& places = buckets_[digest % buckets_.size()].places;
    return std::find(places.begin(), places.end(), digest) != places.end();
  }

  void add(KeyDigest digest) {
    if (contains(digest)) return;
    auto& places = buckets_[digest % buckets_.size()].places;
    auto* const free = std::find(places.begin(), places.end(), none);
    (free != places.end() ? *free : places[(digest >> 32) % ways]) = digest;
  }

  void remove(KeyDigest digest) {
    for (std::atomic<KeyDigest>& place : buckets_[digest % buckets_.size()].places) {
      if (KeyDigest held = place; held == digest) place.compare_exchange_strong(held, none);
    }
  }

 private:
  static constexpr size_t ways = 8;
  static constexpr KeyDigest none = 0;

  struct alignas(64) Bucket {
    std::array<std::atomic<KeyDigest>, ways> places{};
  };

  std::vector<Bucket> buckets_;
};

}  // namespace seawall::proxy
