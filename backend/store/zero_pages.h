#pragma once

#include <span>
#include <string_view>

/// A page that was never written reads as zeros and costs nothing, while the first write to it is
/// far slower than a copy. A request of a few bytes can make a string of hundreds of megabytes, so
/// these leave its empty pages unwritten. All memory given to them is from the heap.
namespace seawall::backend {

/// Below this size, the heap's blocks have most likely been written before.
inline constexpr size_t fresh_block_bytes = size_t{8} << 20;

void fill_with_zeros(std::span<char> bytes);
/// For a `target` that holds only zeros.
void copy_onto_zeros(std::string_view source, char* target);
void copy_sparsely(std::string_view source, char* target);
/// Gives the pages of `source` back as it goes, for the system to use for `target`.
void move_sparsely(std::span<char> source, char* target);

}  // namespace seawall::backend
