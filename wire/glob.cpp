#include "wire/glob.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

namespace seawall::wire {
namespace {

/// Takes a class, whose `[` is already gone, from `pattern`. One left open ends with the pattern.
bool take_class(std::string_view& pattern, char byte) {
  const bool negated = pattern.starts_with('^');
  pattern.remove_prefix(negated);
  bool found = false;
  while (!pattern.empty() && pattern.front() != ']') {
    if (pattern.size() >= 2 && pattern[0] == '\\') {
      found |= pattern[1] == byte;
      pattern.remove_prefix(2);
    } else if (pattern.size() >= 3 && pattern[1] == '-') {
      found |= byte >= std::min(pattern[0], pattern[2]) && byte <= std::max(pattern[0], pattern[2]);
      pattern.remove_prefix(3);
    } else {
      found |= pattern[0] == byte;
      pattern.remove_prefix(1);
    }
  }
  pattern.remove_prefix(!pattern.empty());
  return found != negated;
}

/// Takes the element at the start of `pattern`, which is not a star, and tests `byte` against it.
bool take_element(std::string_view& pattern, char byte) {
  char element = pattern.front();
  pattern.remove_prefix(1);
  if (element == '?') return true;
  if (element == '[') return take_class(pattern, byte);
  if (element == '\\' && !pattern.empty()) {
    element = pattern.front();
    pattern.remove_prefix(1);
  }
  return element == byte;
}

/// How much of the start of `text` to skip for the part of `pattern` before its next star to match
/// there; npos if it matches nowhere. A part that ends the pattern has only the end to try.
size_t seek_part(std::string_view pattern, std::string_view text) {
  size_t length = 0;
  std::string_view rest = pattern;
  for (; !rest.empty() && rest.front() != '*'; ++length) take_element(rest, 0);
  if (length > text.size()) return std::string_view::npos;
  if (rest.empty()) return text.size() - length;

  std::string_view part = pattern.substr(0, pattern.size() - rest.size());
  if (glob_prefix(part).size() == part.size()) {
    const void* const found = memmem(text.data(), text.size(), part.data(), part.size());
    return found ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
  }

  // Shift-and: bit i of `matched` says that the first i + 1 elements end at this byte.
  const size_t words = (length + 63) / 64;
  std::vector<uint64_t> accepted(256 * words);
  for (size_t index = 0; index < length; ++index, part = rest) {
    for (size_t byte = 0; byte < 256; ++byte) {
      rest = part;
      if (take_element(rest, static_cast<char>(byte)))
        accepted[byte * words + index / 64] |= uint64_t{1} << index % 64;
    }
  }
  std::vector<uint64_t> matched(words);
  for (size_t at = 0; at < text.size(); ++at) {
    const uint64_t* const row = &accepted[static_cast<uint8_t>(text[at]) * words];
    uint64_t carry = 1;
    for (size_t word = 0; word < words; ++word) {
      const uint64_t before = matched[word];
      matched[word] = (before << 1 | carry) & row[word];
      carry = before >> 63;
    }
    if (matched.back() >> (length - 1) % 64 & 1) return at + 1 - length;
  }
  return std::string_view::npos;
}

}  // namespace

// Only the last star ever needs to take more: whatever an earlier one could take, it can too.
bool glob_matches(std::string_view pattern, std::string_view text) {
  constexpr size_t most_retried = 16 * 1024;
  size_t retried = 0;
  bool starred = false;
  std::string_view after_star;
  std::string_view untaken;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      starred = true;
      retried = 0;
      after_star = pattern;
      untaken = text;
    } else if (!pattern.empty() && take_element(pattern, text.front())) {
      text.remove_prefix(1);
    } else if (starred) {
      untaken.remove_prefix(1);
      // Trying each place in turn is quickest for ordinary patterns, but quadratic at worst.
      retried += after_star.size() - pattern.size();
      if (retried > most_retried) [[unlikely]] {
        const size_t skipped = seek_part(after_star, untaken);
        if (skipped == std::string_view::npos) return false;
        untaken.remove_prefix(skipped);
      }
      pattern = after_star;
      text = untaken;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace seawall::wire
