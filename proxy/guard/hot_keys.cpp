#include "proxy/guard/hot_keys.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace seawall::proxy {

void HotKeys::sample(size_t thread, size_t rule, std::string_view key, uint32_t weight) {
  Thread& own = threads_[thread];
  own.reads += weight;
  if (key.size() > max_key_bytes) return;
  if (++own.samples == 0) fade(own);
  const KeyDigest digest = hash_key(key) + rule;
  const size_t position = (digest >> 16) % sets;
  Set& set = own.candidates[position];
  __builtin_prefetch(&set);
  const uint32_t estimate = own.sketch.add(digest, weight);

  size_t weakest = 0;
  for (size_t way = 0; way < ways; ++way) {
    if (set.digests[way] == digest) {
      set.estimates[way] = estimate;
      set.reads[way] += weight;
      return;
    }
    if (set.estimates[way] < set.estimates[weakest]) weakest = way;
  }
  // The margin keeps keys that are all equally cold from displacing each other.
  if (estimate <= set.estimates[weakest] + set.estimates[weakest] / 4) return;
  const std::unique_lock naming(own.naming, std::try_to_lock);
  if (!naming) return;
  Name& name = own.names[position * ways + weakest];
  name.rule = rule;
  name.key = key;
  set.digests[weakest] = digest;
  set.estimates[weakest] = estimate;
  set.reads[weakest] = weight;
}

void HotKeys::fade(Thread& thread) {
  thread.sketch.halve();
  for (Set& set : thread.candidates) {
    for (uint32_t& estimate : set.estimates) estimate /= 2;
    for (Relaxed<uint32_t>& reads : set.reads) reads = reads / 2;
  }
}

std::vector<HotKeys::Hot> HotKeys::top(std::optional<size_t> rule) const {
  std::vector<Hot> hot;
  std::unordered_map<KeyDigest, size_t> positions;
  for (const Thread& thread : threads_) {
    const std::lock_guard naming(thread.naming);
    for (size_t at = 0; at < thread.names.size(); ++at) {
      const Name& name = thread.names[at];
      const Set& set = thread.candidates[at / ways];
      const uint32_t reads = set.reads[at % ways];
      if (reads == 0 || rule.value_or(name.rule) != name.rule) continue;
      const auto [position, added] = positions.try_emplace(set.digests[at % ways], hot.size());
      if (added) hot.push_back({name.key, name.rule, 0});
      hot[position->second].reads += reads;
    }
  }
  std::sort(hot.begin(), hot.end(), [](const Hot& one, const Hot& other) {
    return std::tie(other.reads, one.rule, one.key) < std::tie(one.reads, other.rule, other.key);
  });

  return hot;
}

}  // namespace seawall::proxy
