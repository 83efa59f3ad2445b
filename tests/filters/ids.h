#pragma once

#include <string>

#include "filters/filter.h"

namespace seawall::filters {

inline std::string id(size_t number) { return std::to_string(number); }

/// Adds consecutive ids until the filter is full, and gives how many it took.
inline size_t add_ids(Filter& filter, size_t first, size_t count) {
  size_t taken = 0;
  while (taken < count && filter.add(id(first + taken)) != Added::full) ++taken;
  return taken;
}

inline size_t count_present(const Filter& filter, size_t first, size_t count) {
  size_t present = 0;
  for (size_t i = first; i < first + count; ++i) present += filter.contains(id(i));
  return present;
}

}  // namespace seawall::filters
