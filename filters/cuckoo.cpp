#include "filters/cuckoo.h"

namespace seawall::filters {

Added CuckooFilter::add(std::string_view id) {
  const Digest digest = digest_of(id, options().seed);
  if (!find([&](CuckooLayer& layer) { return layer.add(digest, departures_); })) {
    // Copies of one id jam even an empty layer; they must not double the memory again and again.
    if (options().expansion > 1 && size() < capacity() / 4 && contains(id)) return Added::full;
    CuckooLayer* layer = grow();
    if (!layer || !layer->add(digest, departures_)) return Added::full;
  }
  change_size(+1);
  return Added::yes;
}

bool CuckooFilter::contains(std::string_view id) const {
  const Digest digest = digest_of(id, options().seed);
  while (true) {
    const uint64_t departures = departures_.read();
    if (find([&](const CuckooLayer& layer) { return layer.contains(digest); })) return true;
    if (departures_.read() == departures) return false;
  }
}

bool CuckooFilter::remove(std::string_view id) {
  // Newest layer first. If the copy taken there was another id's, that id also looks like this
  // one in the older layer, and inherits the copy left behind.
  const Digest digest = digest_of(id, options().seed);
  if (!find([&](CuckooLayer& layer) { return layer.remove(digest, departures_); })) return false;
  change_size(-1);
  return true;
}

size_t CuckooFilter::count(std::string_view id) const {
  const Digest digest = digest_of(id, options().seed);
  return sum([&](const CuckooLayer& layer) { return layer.count(digest); });
}

size_t CuckooFilter::slots() const {
  return sum([](const CuckooLayer& layer) { return layer.slots(); });
}

}  // namespace seawall::filters
