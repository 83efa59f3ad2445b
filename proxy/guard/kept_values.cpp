#include "proxy/guard/kept_values.h"

namespace seawall::proxy {
namespace {

constexpr size_t bookkeeping_a_value = 256;

size_t bytes_of(const Row& row) {
  size_t bytes = row.text.size();
  for (const auto& field : row.fields)
    bytes += sizeof field + field.first.size() + field.second.size();
  return bytes;
}

}  // namespace

void KeptValues::keep(std::string_view key, SharedRow row, Time now, Duration at_most) {
  const KeyDigest digest = hash_key(key);
  const size_t bytes = bookkeeping_a_value + key.size() + bytes_of(*row);
  expire(now);
  drop(digest);
  if (bytes > max_bytes) return;
  while (bytes_ + bytes > max_bytes) drop(oldest_first_.front().mark.key());
  Entry& entry = oldest_first_.emplace_back(marks_, digest);
  entry.key = key;
  entry.row = std::move(row);
  entry.expiry = now + std::min(ttl_, at_most);
  entry.bytes = bytes;
  bytes_ += bytes;
  by_key_.emplace(digest, std::prev(oldest_first_.end()));
}

SharedRow KeptValues::find(std::string_view key, Time now) {
  expire(now);
  const auto found = by_key_.find(hash_key(key));
  if (found == by_key_.end()) return nullptr;
  const Entry& entry = *found->second;
  return entry.key == key && now < entry.expiry ? entry.row : nullptr;
}

void KeptValues::drop(KeyDigest key) {
  const auto node = by_key_.extract(key);
  if (!node) return;
  bytes_ -= node.mapped()->bytes;
  oldest_first_.erase(node.mapped());
}

void KeptValues::clear() {
  by_key_.clear();
  oldest_first_.clear();
  bytes_ = 0;
}

void KeptValues::expire(Time now) {
  while (!oldest_first_.empty() && oldest_first_.front().expiry <= now) {
    drop(oldest_first_.front().mark.key());
  }
}

}  // namespace seawall::proxy
