#pragma once

#include <cstdint>
#include <string_view>

#include "wire/result.h"

namespace seawall::loadtest {

/// Counts replies as their bytes arrive, and refuses an error or a nil at any depth.
class ReplyCounter {
 public:
  bool allows_nil = false;

  /// Takes what is complete from the front of `input`, and gives the replies that this ended.
  Result<size_t> take(std::string_view& input);

 private:
  int64_t missing_ = 1;  ///< The elements that the current reply still lacks.
};

}  // namespace seawall::loadtest
