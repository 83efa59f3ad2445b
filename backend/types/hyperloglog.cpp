#include "backend/types/hyperloglog.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backend/types/packing.h"

namespace seawall::backend::hll {
namespace {

using packing::load;
using packing::store;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "HYLL";
constexpr size_t form_at = 4;
constexpr size_t count_at = 8;
constexpr size_t header_size = 16;
constexpr size_t dense_size = header_size + register_count * 6 / 8;
constexpr char dense_form = 0;
constexpr char sparse_form = 1;
constexpr int index_bits = 14;
constexpr int rank_bits = 64 - index_bits;
constexpr uint8_t max_sparse_rank = 32;
constexpr size_t max_rank_run = 4;

using Histogram = std::array<uint32_t, 64>;

// MurmurHash64A with the format's seed.
uint64_t murmur(std::string_view text) {
  constexpr uint64_t multiplier = 0xc6a4a7935bd1e995;
  const auto scramble = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = 0xadc83b19 ^ text.size() * multiplier;
  for (; text.size() >= 8; text.remove_prefix(8))
    hash = (hash ^ scramble(load<uint64_t>(text.data()) * multiplier) * multiplier) * multiplier;
  for (size_t i = 0; i < text.size(); ++i) hash ^= uint64_t{static_cast<uint8_t>(text[i])} << 8 * i;
  if (!text.empty()) hash *= multiplier;
  return scramble(scramble(hash) * multiplier);
}

void drop_cached_count(std::span<char> counter) { counter[header_size - 1] |= '\x80'; }

// Keeps the stale count of the `previous` counter, as Redis does, so that the bytes are the same.
std::string make_header(char form, std::string_view previous) {
  std::string counter(previous.substr(0, header_size));
  counter.resize(header_size);
  counter[form_at] = form;
  drop_cached_count(counter);
  return counter;
}

// Registers of one rank, coded as 00llllll or 01llllll llllllll (zeros), or as 1rrrrrll.
struct Run {
  uint8_t rank;
  size_t length;
  size_t bytes;
};

// A code that is cut short reads as a run too long for any counter.
Run run_at(std::string_view counter, size_t at) {
  const uint8_t code = counter[at];
  if (code >= 0x80) return {static_cast<uint8_t>((code >> 2 & 31) + 1), (code & 3U) + 1, 1};
  if (code < 0x40) return {0, code + 1U, 1};
  if (at + 1 == counter.size()) return {0, register_count + 1, 1};
  return {0, ((code & 0x3fU) << 8 | static_cast<uint8_t>(counter[at + 1])) + 1, 2};
}

char rank_code(uint8_t rank, size_t length) { return 0x80 | (rank - 1) << 2 | (length - 1); }

void append_run(std::string& codes, uint8_t rank, size_t length) {
  if (length == 0) return;
  if (rank > 0) {
    codes += rank_code(rank, length);
    return;
  }
  if (length > 64) codes += static_cast<char>(0x40 | (length - 1) >> 8);
  codes += static_cast<char>(length - 1);
}

// Calls visit(first register, run) for each run; false unless they make up the registers exactly.
template <class Visit>
bool for_each_run(std::string_view counter, Visit visit) {
  size_t index = 0;
  for (size_t at = header_size; at < counter.size();) {
    const Run run = run_at(counter, at);
    if (index + run.length > register_count) return false;
    visit(index, run);
    index += run.length;
    at += run.bytes;
  }
  return index == register_count;
}

struct RunPlace {
  Run run;
  size_t first_register;
  size_t at;
  size_t previous_at;
};

std::optional<RunPlace> find_run(std::string_view counter, size_t index) {
  for (size_t at = header_size, previous = at, first = 0; at < counter.size();) {
    const Run run = run_at(counter, at);
    if (index < first + run.length) {
      if (first + run.length > register_count) break;
      return RunPlace{run, first, at, previous};
    }
    first += run.length;
    previous = at;
    at += run.bytes;
  }
  return std::nullopt;
}

// Joins equal neighbours among the few runs from `at` on that one change can have touched.
void join_runs(std::string& counter, size_t at) {
  for (int looks = 0; looks < 5 && at + 1 < counter.size(); ++looks) {
    const Run run = run_at(counter, at);
    const Run next = run.rank == 0 ? run : run_at(counter, at + 1);
    if (run.rank > 0 && run.rank == next.rank && run.length + next.length <= max_rank_run)
      counter.replace(at, 2, 1, rank_code(run.rank, run.length + next.length));
    else
      at += run.bytes;
  }
}

// Calls visit(index, ranks) with eight dense registers at a time, one a byte.
template <class Visit>
void for_each_octet(std::string_view counter, Visit visit) {
  for (size_t index = 0; index < register_count; index += 8) {
    // Reads two bytes early, so that the last octet does not pass the end.
    uint64_t ranks = load<uint64_t>(counter.data() + header_size - 2 + index * 6 / 8) >> 16;
    ranks = (ranks & 0xffffff) | (ranks >> 24) << 32;
    ranks = (ranks & 0x00000fff00000fff) | (ranks << 4 & 0x0fff00000fff0000);
    visit(index, (ranks & 0x003f003f003f003f) | (ranks << 2 & 0x3f003f003f003f00));
  }
}

std::string encode_dense(const Registers& registers, std::string_view previous) {
  std::string counter = make_header(dense_form, previous);
  counter.resize(dense_size + 2);
  for (size_t index = 0; index < register_count; index += 8) {
    auto ranks = load<uint64_t>(reinterpret_cast<const char*>(&registers[index]));
    ranks = (ranks & 0x003f003f003f003f) | (ranks & 0x3f003f003f003f00) >> 2;
    ranks = (ranks & 0x00000fff00000fff) | (ranks & 0x0fff00000fff0000) >> 4;
    store(&counter[header_size + index * 6 / 8], (ranks & 0xffffff) | (ranks >> 32) << 24);
  }
  counter.resize(dense_size);
  return counter;
}

// The two series of Otmar Ertl, "New cardinality estimation algorithms for HyperLogLog sketches"
// (2017), which correct for registers that are still zero and for those that are saturated.
double sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  for (double weight = 1, previous = -1; sum != previous; weight *= 2) {
    previous = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, previous = -1; sum != previous; weight /= 2) {
    previous = sum;
    x = std::sqrt(x);
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

uint64_t estimate_from(const Histogram& histogram) {
  constexpr double m = register_count;
  constexpr double alpha = 0.721347520444481703680;
  double z = m * tau((m - histogram[rank_bits + 1]) / m);
  for (int rank = rank_bits; rank > 0; --rank) z = (z + histogram[rank]) / 2;
  z += m * sigma(histogram[0] / m);
  return std::llround(alpha * m * m / z);
}

}  // namespace

Observation observe(std::string_view element) {
  const uint64_t hash = murmur(element);
  const int zeros = std::countr_zero(hash >> index_bits | uint64_t{1} << rank_bits);
  return {hash % register_count, static_cast<uint8_t>(zeros + 1)};
}

std::string make_empty() {
  std::string counter = make_header(sparse_form, magic);
  append_run(counter, 0, register_count);
  return counter;
}

bool has_header(std::string_view counter) {
  return counter.size() >= header_size && counter.starts_with(magic) &&
         (is_dense(counter) ? counter.size() == dense_size : counter[form_at] == sparse_form);
}

bool is_dense(std::string_view counter) { return counter[form_at] == dense_form; }

Change add_dense(std::span<char> counter, Observation observation) {
  // The two bytes that end with the register's last bit.
  const size_t last_bit = observation.index * 6 + 5;
  char* at = counter.data() + header_size + last_bit / 8 - 1;
  const unsigned shift = last_bit % 8 + 3;
  const auto window = load<uint16_t>(at);
  if ((window >> shift & 63) >= observation.rank) return Change::none;
  store<uint16_t>(at, (window & ~(63 << shift)) | observation.rank << shift);
  drop_cached_count(counter);
  return Change::raised;
}

Change add(std::string& counter, Observation observation, size_t max_sparse) {
  if (is_dense(counter)) return add_dense(counter, observation);
  const auto place = find_run(counter, observation.index);
  if (!place) return Change::corrupt;
  const Run& run = place->run;
  if (run.rank >= observation.rank) return Change::none;

  if (observation.rank <= max_sparse_rank) {
    const size_t before = observation.index - place->first_register;
    std::string codes;
    append_run(codes, run.rank, before);
    append_run(codes, observation.rank, 1);
    append_run(codes, run.rank, run.length - before - 1);
    if (codes.size() <= run.bytes || counter.size() + codes.size() - run.bytes <= max_sparse) {
      counter.replace(place->at, run.bytes, codes);
      join_runs(counter, place->previous_at);
      drop_cached_count(counter);
      return Change::raised;
    }
  }
  Registers registers{};
  if (!merge(counter, registers)) return Change::corrupt;
  registers[observation.index] = observation.rank;
  counter = encode_dense(registers, counter);
  return Change::raised;
}

bool merge(std::string_view counter, Registers& registers) {
  if (is_dense(counter)) {
    using Octet = uint8_t __attribute__((vector_size(8)));
    for_each_octet(counter, [&](size_t index, uint64_t ranks) {
      char* at = reinterpret_cast<char*>(&registers[index]);
      const auto ours = load<Octet>(at);
      const auto theirs = std::bit_cast<Octet>(ranks);
      store<Octet>(at, ours > theirs ? ours : theirs);
    });
    return true;
  }
  return for_each_run(counter, [&](size_t first, Run run) {
    for (size_t i = first; run.rank > 0 && i < first + run.length; ++i)
      registers[i] = std::max(registers[i], run.rank);
  });
}

std::string encode(const Registers& registers, size_t max_sparse, std::string_view previous) {
  std::string counter = make_header(sparse_form, previous);
  for (size_t index = 0, length = 0; index < register_count; index += length) {
    const uint8_t rank = registers[index];
    const size_t longest = std::min(register_count - index, rank > 0 ? max_rank_run : SIZE_MAX);
    for (length = 1; length < longest && registers[index + length] == rank;) ++length;
    append_run(counter, rank, length);
    if (rank > max_sparse_rank || counter.size() > max_sparse)
      return encode_dense(registers, previous);
  }
  return counter;
}

std::string describe_runs(std::string_view counter) {
  std::string text;
  for_each_run(counter, [&](size_t, Run run) {
    if (!text.empty()) text += ' ';
    text += run.rank > 0 ? "v:" + std::to_string(run.rank) + "," : run.bytes == 1 ? "z:" : "Z:";
    text += std::to_string(run.length);
  });
  return text;
}

uint64_t estimate(const Registers& registers) {
  // Neighbours often have the same rank; separate tallies keep them from waiting on each other.
  std::array<Histogram, 4> tallies{};
  for (size_t i = 0; i < register_count; i += 4) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < 4; ++lane) ++tallies[lane][registers[i + lane]];
  }
  for (size_t rank = 0; rank < tallies[0].size(); ++rank)
    tallies[0][rank] += tallies[1][rank] + tallies[2][rank] + tallies[3][rank];
  return estimate_from(tallies[0]);
}

std::optional<uint64_t> estimate(std::string_view counter) {
  if (is_dense(counter)) {
    Registers registers;
    for_each_octet(counter, [&](size_t index, uint64_t ranks) {
      store(reinterpret_cast<char*>(&registers[index]), ranks);
    });
    return estimate(registers);
  }
  Histogram histogram{};
  if (!for_each_run(counter, [&](size_t, Run run) { histogram[run.rank] += run.length; }))
    return std::nullopt;
  return estimate_from(histogram);
}

std::optional<uint64_t> cached_count(std::string_view counter) {
  const auto count = load<int64_t>(counter.data() + count_at);
  return count < 0 ? std::nullopt : std::optional<uint64_t>(count);
}

void cache_count(std::span<char> counter, uint64_t count) { store(&counter[count_at], count); }

}  // namespace seawall::backend::hll
