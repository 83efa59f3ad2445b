#pragma once

#include <algorithm>
#include <iterator>
#include <string_view>

namespace seawall::backend {

/// Calls `visit` with the value of each key of a sorted map that `text` starts with. It searches
/// past the other keys, so their number hardly matters.
template <class Map, class Visit>
void for_each_prefix_of(std::string_view text, Map& map, Visit visit) {
  for (auto after = map.upper_bound(text); after != map.begin();) {
    const std::string_view key = std::prev(after)->first;
    if (text.starts_with(key)) {
      visit((--after)->second);
    } else {
      const auto parting = std::mismatch(text.begin(), text.end(), key.begin(), key.end()).first;
      text = text.substr(0, parting - text.begin());
      after = map.upper_bound(text);
    }
  }
}

}  // namespace seawall::backend
