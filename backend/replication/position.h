#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace seawall::backend {

inline constexpr size_t history_id_size = 40;

inline bool is_history_id(std::string_view text) {
  return text.size() == history_id_size &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// A point in a history of changes. Two servers at the same point hold the same data.
struct Position {
  std::string id;
  /// How many bytes of the log came before.
  uint64_t offset = 0;
  /// The database that is selected there.
  uint32_t db = 0;
};

}  // namespace seawall::backend
