#include "wire/glob.h"

#include <algorithm>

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

}  // namespace

// Only the last star ever needs to take more: whatever an earlier one could take, it can too.
bool glob_matches(std::string_view pattern, std::string_view text) {
  bool starred = false;
  std::string_view after_star;
  std::string_view untaken;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      starred = true;
      after_star = pattern;
      untaken = text;
    } else if (!pattern.empty() && take_element(pattern, text.front())) {
      text.remove_prefix(1);
    } else if (starred) {
      untaken.remove_prefix(1);
      pattern = after_star;
      text = untaken;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace seawall::wire
