#include "wire/glob.h"

#include <algorithm>
#include <cstring>

namespace seawall::wire {
namespace {

constexpr size_t nowhere = std::string_view::npos;

char take_literal(std::string_view& pattern) {
  pattern.remove_prefix(pattern.size() >= 2 && pattern[0] == '\\');
  const char byte = pattern[0];
  pattern.remove_prefix(1);
  return byte;
}

bool starts_with_class(std::string_view pattern) { return pattern[0] == '?' || pattern[0] == '['; }

/// Calls `add(low, high)` for each range of a class, and says whether the class is their opposite.
/// One that is left open ends with the pattern.
template <class Add>
bool take_class(std::string_view& pattern, Add add) {
  if (take_literal(pattern) == '?') return true;
  const bool negated = pattern.starts_with('^');
  pattern.remove_prefix(negated);
  while (!pattern.empty() && pattern[0] != ']') {
    if (pattern.size() >= 3 && pattern[0] != '\\' && pattern[1] == '-') {
      add(std::min(pattern[0], pattern[2]), std::max(pattern[0], pattern[2]));
      pattern.remove_prefix(3);
    } else {
      const char byte = take_literal(pattern);
      add(byte, byte);
    }
  }
  pattern.remove_prefix(!pattern.empty());
  return negated;
}

/// Takes the element at the start of `pattern`, which is not a star, and tests `byte` against it.
bool take_element(std::string_view& pattern, char byte) {
  if (!starts_with_class(pattern)) return take_literal(pattern) == byte;
  bool found = false;
  const bool negated =
      take_class(pattern, [&](char low, char high) { found |= low <= byte && byte <= high; });
  return found != negated;
}

}  // namespace

Result<Glob> Glob::checked(std::string_view pattern) {
  constexpr size_t most_bytes = 256 << 10;
  constexpr size_t longest_sought = 4096;
  if (pattern.size() > most_bytes) return fail("a pattern has at most {} kB", most_bytes >> 10);
  Glob glob(pattern);
  for (size_t index = 1; index + 1 < glob.parts_.size(); ++index) {
    if (glob.parts_[index].is_plain || glob.parts_[index].size <= longest_sought) continue;
    return fail("between two stars, a pattern with ? or [] matches at most {} bytes",
                longest_sought);
  }
  return glob;
}

Glob::Glob(std::string_view pattern) : parts_(1) {
  class_of_.reserve(pattern.size());
  while (!pattern.empty()) {
    if (pattern[0] == '*') {
      pattern.remove_prefix(std::min(pattern.find_first_not_of('*'), pattern.size()));
      parts_.push_back({.first = bytes_.size()});
      continue;
    }
    ++parts_.back().size;
    if (!starts_with_class(pattern)) {
      class_of_.push_back(literal);
      bytes_ += take_literal(pattern);
      continue;
    }
    parts_.back().is_plain = false;
    class_of_.push_back(classes_.size());
    bytes_ += '?';
    std::bitset<256>& members = classes_.emplace_back();
    const auto add = [&](char low, char high) {
      for (int step = 0; step <= high - low; ++step)
        members[static_cast<uint8_t>(low + step)] = true;
    };
    if (take_class(pattern, add)) members.flip();
  }
}

// The first part and the last have one place each. Any other is best matched as early as it can be.
bool Glob::matches(std::string_view text) {
  if (text.size() < bytes_.size() || !starts(parts_.front(), text)) return false;
  text.remove_prefix(parts_.front().size);
  if (parts_.size() == 1) return text.empty();
  const size_t before_last = text.size() - parts_.back().size;
  if (!starts(parts_.back(), text.substr(before_last))) return false;
  text = text.substr(0, before_last);
  for (size_t index = 1; index + 1 < parts_.size(); ++index) {
    const size_t at = find(parts_[index], text);
    if (at == nowhere) return false;
    text.remove_prefix(at + parts_[index].size);
  }
  return true;
}

bool Glob::takes(size_t element, uint8_t byte) const {
  if (class_of_[element] == literal) return static_cast<uint8_t>(bytes_[element]) == byte;
  return classes_[class_of_[element]][byte];
}

bool Glob::starts(const Part& part, std::string_view text) const {
  for (size_t at = 0; at < part.size; ++at) {
    if (!takes(part.first + at, text[at])) return false;
  }
  return true;
}

size_t Glob::find(Part& part, std::string_view text) {
  constexpr size_t longest_tried_everywhere = 32;
  if (part.size > text.size()) return nowhere;
  if (part.is_plain) {
    const void* const found = memmem(text.data(), text.size(), &bytes_[part.first], part.size);
    return found ? static_cast<const char*>(found) - text.data() : nowhere;
  }
  if (part.size > longest_tried_everywhere) return find_by_bits(part, text);
  for (size_t at = 0; at + part.size <= text.size(); ++at) {
    if (starts(part, text.substr(at))) return at;
  }
  return nowhere;
}

// Shift-and: bit i of `matched` says that the first i + 1 elements end at this byte.
size_t Glob::find_by_bits(Part& part, std::string_view text) {
  const size_t words = (part.size + 63) / 64;
  if (part.takers.empty()) {
    part.takers.resize(256 * words);
    for (size_t byte = 0; byte < 256; ++byte) {
      for (size_t at = 0; at < part.size; ++at)
        part.takers[byte * words + at / 64] |= uint64_t{takes(part.first + at, byte)} << at % 64;
    }
  }
  std::vector<uint64_t> matched(words);
  for (size_t at = 0; at < text.size(); ++at) {
    const uint64_t* const takers = &part.takers[static_cast<uint8_t>(text[at]) * words];
    uint64_t carry = 1;
    for (size_t word = 0; word < words; ++word) {
      const uint64_t before = matched[word];
      matched[word] = (before << 1 | carry) & takers[word];
      carry = before >> 63;
    }
    if (matched.back() >> (part.size - 1) % 64 & 1) return at + 1 - part.size;
  }
  return nowhere;
}

// Only the last star ever needs to take more: whatever an earlier one could take, it can too.
bool glob_matches(std::string_view pattern, std::string_view text) {
  constexpr size_t most_retried = 16 * 1024;
  size_t retried = 0;
  bool starred = false;
  std::string_view from_star;
  std::string_view untaken;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      if (pattern.size() == 1) return true;
      starred = true;
      from_star = pattern;
      untaken = text;
      pattern.remove_prefix(1);
    } else if (!pattern.empty() && take_element(pattern, text.front())) {
      text.remove_prefix(1);
    } else if (starred) {
      untaken.remove_prefix(1);
      // Trying each place in turn is quickest for ordinary patterns, but quadratic at worst.
      retried += from_star.size() - pattern.size();
      if (retried > most_retried) [[unlikely]]
        return Glob(from_star).matches(untaken);
      pattern = from_star.substr(1);
      text = untaken;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == nowhere;
}

}  // namespace seawall::wire
