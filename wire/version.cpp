#include "wire/version.h"

namespace seawall::wire {

std::string_view seawall_version() { return SEAWALL_VERSION; }

}  // namespace seawall::wire
