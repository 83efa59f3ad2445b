#pragma once

#include <string_view>

namespace seawall::wire {

/// Matches Redis's globs: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape. It never recurses. Its
/// time is linear, except that a long stretch between two stars that is not plain text costs a 64th
/// of its length for each byte of `text`.
bool glob_matches(std::string_view pattern, std::string_view text);

/// The start of `pattern` that has no special character, and that every match starts with.
inline std::string_view glob_prefix(std::string_view pattern) {
  return pattern.substr(0, pattern.find_first_of("*?[\\"));
}

}  // namespace seawall::wire
