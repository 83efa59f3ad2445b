#pragma once

#include <cstdint>
#include <string_view>

namespace seawall::wire {

inline constexpr uint16_t slot_count = 16384;

/// The cluster slot of a key: of its `{tag}`, if it has one that is not empty.
uint16_t slot_of(std::string_view key);

}  // namespace seawall::wire
