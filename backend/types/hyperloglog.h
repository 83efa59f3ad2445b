#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// HyperLogLog counters in Redis's string format: a 16-byte header with a cached count, then 16,384
/// registers, either run-length coded (sparse) or of six bits each (dense). Clients can write any
/// string, so everything here but `has_header` expects that check passed, and trusts no run.
namespace seawall::backend::hll {

constexpr size_t register_count = 16384;
using Registers = std::array<uint8_t, register_count>;

/// What an element says about one register.
struct Observation {
  size_t index;
  uint8_t rank;
};

enum class Change : uint8_t { none, raised, corrupt };

Observation observe(std::string_view element);

std::string make_empty();
bool has_header(std::string_view counter);
bool is_dense(std::string_view counter);

Change add_dense(std::span<char> counter, Observation observation);
/// Adds to a counter of either form. A sparse one turns dense rather than pass `max_sparse` bytes.
Change add(std::string& counter, Observation observation, size_t max_sparse);

/// Raises `registers` to the counter's; false if it is corrupt.
[[nodiscard]] bool merge(std::string_view counter, Registers& registers);
/// A counter of these registers to replace `previous`, sparse if that fits in `max_sparse` bytes.
std::string encode(const Registers& registers, size_t max_sparse, std::string_view previous);

/// The runs of a sparse counter, as PFDEBUG DECODE lists them.
std::string describe_runs(std::string_view counter);

uint64_t estimate(const Registers& registers);
/// Nothing if the counter is corrupt.
std::optional<uint64_t> estimate(std::string_view counter);

std::optional<uint64_t> cached_count(std::string_view counter);
void cache_count(std::span<char> counter, uint64_t count);

}  // namespace seawall::backend::hll
