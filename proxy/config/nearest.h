#pragma once

#include <string_view>
#include <vector>

namespace seawall::proxy {

/// The one of `names` that takes the fewest edits to reach from `given`.
std::string_view nearest(std::string_view given, const std::vector<std::string_view>& names);

}  // namespace seawall::proxy
