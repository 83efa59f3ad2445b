#include "proxy/guard/recent_keys.h"

namespace seawall::proxy {

void RecentKeys::add(KeyDigest key, Time now) {
  expire(now);
  remove(key);
  if (by_key_.size() == max_keys_) remove(oldest_first_.front().key);
  Entry& entry = oldest_first_.emplace_back();
  entry.key = key;
  entry.expiry = now + ttl_;
  if (marks_) entry.mark.emplace(*marks_, key);
  by_key_.emplace(key, std::prev(oldest_first_.end()));
}

bool RecentKeys::contains(KeyDigest key, Time now) {
  expire(now);
  return by_key_.contains(key);
}

void RecentKeys::remove(KeyDigest key) {
  if (const auto node = by_key_.extract(key)) oldest_first_.erase(node.mapped());
}

void RecentKeys::clear() {
  by_key_.clear();
  oldest_first_.clear();
}

void RecentKeys::expire(Time now) {
  while (!oldest_first_.empty() && oldest_first_.front().expiry <= now) {
    remove(oldest_first_.front().key);
  }
}

}  // namespace seawall::proxy
