#pragma once

#include <cstddef>
#include <cstdint>

#include "filters/words.h"

/// A block is one cache line of eight words, starting at word `start`. A mark picks one bit in
/// each.
namespace seawall::filters::bloom_block {

void set(Words& words, size_t start, uint64_t mark);

/// Whether all of the mark's bits are set.
using Test = bool (*)(const Words& words, size_t start, uint64_t mark);
bool test_portably(const Words& words, size_t start, uint64_t mark);
/// The fastest test that this processor can run.
Test fastest_test();

/// The chance that an absent mark passes, when blocks hold `marks` marks on average.
double error_rate(double marks);

}  // namespace seawall::filters::bloom_block
