#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/result.h"

namespace seawall::fuzz {

// Each target defines these two.
void run(std::string_view input);
/// Sound inputs for the fuzzer to start from.
std::vector<std::string> seeds();

/// Ends the run with a finding, unless the promise is kept.
void require(bool kept, std::string_view promise);

template <class Outcome>
void require_ok(const Outcome& outcome, std::string_view promise) {
  if (!outcome.ok()) require(false, fmt::format("{}: {}", promise, outcome.message()));
}

/// Takes a byte from the front; 0 if there is none.
uint8_t take_byte(std::string_view& input);
/// Takes all up to the next `divider`, and that too.
std::string_view take_part(std::string_view& input);
inline const std::string divider = "<>";

/// A copy with nothing behind it, so that the sanitizer sees a read past its end.
class Fenced {
 public:
  explicit Fenced(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

/// The path of a file in memory, which has `content` until the next call.
std::string as_file(std::string_view content);

}  // namespace seawall::fuzz
