#pragma once

#include <map>
#include <string_view>

#include "backend/store/memory.h"

namespace seawall::backend {

/// Values in the byte order of their names, at stable addresses.
template <class T>
using NameMap =
    std::map<memory::String, T, std::less<>, memory::Allocator<std::pair<const memory::String, T>>>;

/// The value of that name in a NameMap, or null.
template <class Map>
auto* find_named(Map& map, std::string_view name) {
  const auto found = map.find(name);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace seawall::backend
