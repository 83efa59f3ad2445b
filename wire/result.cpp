#include "wire/result.h"

namespace seawall {

// Out of line and cold: error paths are many, and should not swell the code around them.
[[gnu::cold]] Error::Error(std::string_view message) : message_(new std::string(message)) {}

[[gnu::cold]] void Error::Delete::operator()(const std::string* message) const { delete message; }

}  // namespace seawall
