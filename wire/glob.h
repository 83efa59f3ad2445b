#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wire/result.h"

/// Redis's globs: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.
namespace seawall::wire {

/// A pattern that is read once, so that each match takes time by the length of its text alone. A
/// part between two stars that is not plain text costs a 64th of its length for each byte.
class Glob {
 public:
  /// For a client's pattern: it fails past the limits that keep matching quick, with no RESP code.
  static Result<Glob> checked(std::string_view pattern);
  explicit Glob(std::string_view pattern);

  bool matches(std::string_view text);

 private:
  /// The elements before, between or behind stars. Each element takes one byte of a text.
  struct Part {
    size_t first = 0;
    size_t size = 0;
    bool is_plain = true;
    /// For each byte, a bit for each element that takes it. Made when it is first needed.
    std::vector<uint64_t> takers;
  };
  static constexpr uint32_t literal = UINT32_MAX;

  bool takes(size_t element, uint8_t byte) const;
  bool starts(const Part& part, std::string_view text) const;
  size_t find(Part& part, std::string_view text);
  size_t find_by_bits(Part& part, std::string_view text);

  std::vector<Part> parts_;
  /// By element: its place in `classes_`, or else `literal` and its byte.
  std::vector<uint32_t> class_of_;
  std::string bytes_;
  std::vector<std::bitset<256>> classes_;
};

/// For a pattern that is not kept as a Glob. An ordinary one takes no allocation.
bool glob_matches(std::string_view pattern, std::string_view text);

/// The start of `pattern` that has no special character, and that every match starts with.
inline std::string_view glob_prefix(std::string_view pattern) {
  return pattern.substr(0, pattern.find_first_of("*?[\\"));
}

}  // namespace seawall::wire
