#include "wire/text.h"

#include <cctype>
#include <charconv>
#include <cstdint>

namespace seawall::wire {
namespace {

bool is_blank(char byte) { return std::isspace(static_cast<unsigned char>(byte)) != 0; }

/// Takes what follows a backslash within double quotes from `rest`, and returns its byte.
char take_escape(std::string_view& rest) {
  uint8_t byte = 0;
  if (rest.size() >= 3 && rest[0] == 'x' &&
      std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2) {
    rest.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const size_t at = std::string_view("nrtba").find(letter);
  return at == std::string_view::npos ? letter : "\n\r\t\b\a"[at];
}

/// Moves the text up to the closing `quote` from `rest` to `word`.
bool take_quoted(std::string_view& rest, char quote, std::string& word) {
  while (!rest.empty()) {
    const char byte = rest.front();
    rest.remove_prefix(1);
    if (byte == quote) return rest.empty() || is_blank(rest.front());
    const bool escapes = byte == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    word += escapes ? take_escape(rest) : byte;
  }
  return false;
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(), to_lower);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::transform(result.begin(), result.end(), result.begin(),
                 [](unsigned char letter) { return std::toupper(letter); });
  return result;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string_view::npos;) {
    pieces.push_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += pieces.back().size();
  }
  return pieces;
}

std::optional<std::vector<std::string>> split_words(std::string_view line) {
  std::vector<std::string> words;
  for (;;) {
    while (!line.empty() && is_blank(line.front())) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !is_blank(line.front())) {
      const char byte = line.front();
      line.remove_prefix(1);
      if (byte != '"' && byte != '\'') {
        word += byte;
      } else if (!take_quoted(line, byte, word)) {
        return std::nullopt;
      }
    }
  }
}

}  // namespace seawall::wire
