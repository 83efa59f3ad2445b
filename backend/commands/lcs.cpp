// LCS: the longest common subsequence of two strings.

#include <algorithm>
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

/// The runs that make up the subsequence, last first.
std::vector<Match> find_matches(std::string_view first, std::string_view second) {
  const size_t width = second.size() + 1;
  std::vector<uint32_t> lengths((first.size() + 1) * width);
  const auto length = [&](size_t row, size_t column) -> uint32_t& {
    return lengths[row * width + column];
  };
  for (size_t row = 0; row < first.size(); ++row) {
    for (size_t column = 0; column < second.size(); ++column) {
      length(row + 1, column + 1) =
          first[row] == second[column] ? length(row, column) + 1
                                       : std::max(length(row, column + 1), length(row + 1, column));
    }
  }
  std::vector<Match> matches;
  for (size_t row = first.size(), column = second.size(); row > 0 && column > 0;) {
    if (first[row - 1] != second[column - 1]) {
      --(length(row - 1, column) > length(row, column - 1) ? row : column);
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
