// LCS: the longest common subsequence of two strings.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "backend/commands/context.h"
#include "backend/commands/families.h"

namespace seawall::backend {
namespace {

/// A run of bytes that both strings have, by where it starts in each.
struct Match {
  size_t first = 0;
  size_t second = 0;
  size_t size = 0;
};

/// The usual table of lengths, with a row for each start of `first` and a column for each of
/// `second`. Along a row the length rises by 0 or 1, so a cell takes one bit, and a row follows
/// from the one before by an addition (Crochemore, Iliopoulos, Pinzon and Reid, 2001).
class LengthTable {
 public:
  LengthTable(std::string_view first, std::string_view second)
      : row_bytes_((second.size() + 7) / 8), cells_(first.size() * row_bytes_) {
    static_assert(std::endian::native == std::endian::little);
    if (cells_.empty()) return;
    const size_t words = (second.size() + 63) / 64;
    // For each byte of `first`, the columns that have it.
    std::array<std::vector<uint64_t>, 256> columns;
    for (const uint8_t byte : first) columns[byte].resize(words);
    for (size_t at = 0; at < second.size(); ++at) {
      auto& same = columns[static_cast<uint8_t>(second[at])];
      if (!same.empty()) same[at / 64] |= uint64_t{1} << at % 64;
    }
    std::vector<uint64_t> level(words, UINT64_MAX);
    for (size_t row = 0; row < first.size(); ++row) {
      const auto& same = columns[static_cast<uint8_t>(first[row])];
      __uint128_t sum = 0;
      for (size_t word = 0; word < words; ++word) {
        sum = (sum >> 64) + level[word] + (level[word] & same[word]);
        level[word] = static_cast<uint64_t>(sum) | (level[word] & ~same[word]);
      }
      std::memcpy(&cells_[row * row_bytes_], level.data(), row_bytes_);
    }
  }

  /// Whether the length here is above that of the column before.
  bool rises(size_t row, size_t column) const {
    return (cells_[row * row_bytes_ + column / 8] >> column % 8 & 1) == 0;
  }

 private:
  size_t row_bytes_;
  std::vector<uint8_t> cells_;
};

/// The runs that make up the subsequence, last first.
std::vector<Match> find_matches(std::string_view first, std::string_view second) {
  const LengthTable lengths(first, second);
  std::vector<Match> matches;
  for (size_t row = first.size(), column = second.size(); row > 0 && column > 0;) {
    if (first[row - 1] != second[column - 1]) {
      --(lengths.rises(row - 1, column - 1) ? row : column);
      continue;
    }
    const bool extends =
        !matches.empty() && matches.back().first == row && matches.back().second == column;
    Match& match = extends ? matches.back() : matches.emplace_back();
    match = {--row, --column, match.size + 1};
  }
  return matches;
}

void write_matches(const std::vector<Match>& matches, bool with_sizes, Reply& out) {
  out.array(matches.size());
  for (const Match& match : matches) {
    out.array(2 + with_sizes);
    for (const size_t start : {match.first, match.second}) {
      out.array(2);
      out.integer(start);
      out.integer(start + match.size - 1);
    }
    if (with_sizes) out.integer(match.size);
  }
}

Result<std::string_view> read_operand(Context& ctx, std::string_view key) {
  const Entry* entry = ctx.find(key);
  if (!entry) return "";
  if (!entry->is_string()) return Error("ERR The specified keys must contain string values");
  return entry->string();
}

Outcome lcs(Context& ctx, Arguments args, Reply& out) {
  const std::string_view first = TRY(read_operand(ctx, args.next()));
  const std::string_view second = TRY(read_operand(ctx, args.next()));
  bool only_length = false;
  bool indexes = false;
  bool with_sizes = false;
  int64_t shortest = 0;
  while (args.more()) {
    if (args.take("minmatchlen", 1)) {
      shortest = TRY(args.integer());
    } else if (!args.take_switch(
                   {{"len", &only_length}, {"idx", &indexes}, {"withmatchlen", &with_sizes}})) {
      return wire::syntax_error();
    }
  }
  if (only_length && indexes) {
    return Error("ERR If you want both the length and indexes, please just use IDX.");
  }
  // Redis's limit, though this table is smaller.
  if ((first.size() + 1) * (second.size() + 1) > ctx.config.proto_max_bulk_len / sizeof(uint32_t)) {
    return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }
  std::vector<Match> matches = find_matches(first, second);
  std::string common;
  std::for_each(matches.rbegin(), matches.rend(),
                [&](const Match& match) { common += first.substr(match.first, match.size); });
  if (!indexes) {
    only_length ? out.integer(std::ssize(common)) : out.bulk(common);
    return done;
  }
  std::erase_if(matches, [&](const Match& match) { return std::cmp_less(match.size, shortest); });
  out.map(2);
  out.bulk("matches");
  write_matches(matches, with_sizes, out);
  out.bulk("len");
  out.integer(std::ssize(common));
  return done;
}

}  // namespace

Family lcs_commands() {
  static constexpr Binding bindings[] = {{"lcs", lcs}};
  return bindings;
}

}  // namespace seawall::backend
