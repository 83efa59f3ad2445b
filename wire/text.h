#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace seawall::wire {

constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

/// Whether `text` is the lower-case `word` in any letter case.
constexpr bool is_word(std::string_view text, std::string_view word) {
  return std::equal(text.begin(), text.end(), word.begin(), word.end(),
                    [](char given, char wanted) { return to_lower(given) == wanted; });
}

std::string lower(std::string_view text);
std::string upper(std::string_view text);

/// The pieces of `text` between any of the `separators`, but for empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Splits a typed command or a line of redis.conf into words, with Redis's quotes and escapes.
/// Empty if a quote is left open, or is followed by something other than a blank.
std::optional<std::vector<std::string>> split_words(std::string_view line);

}  // namespace seawall::wire
