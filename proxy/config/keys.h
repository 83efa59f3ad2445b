#pragma once

#include <set>
#include <string>
#include <string_view>

namespace seawall::proxy {

/// The full name of every key that the tables in `text` may have, such as "rule.load.ttl". The
/// manual is checked against it. `text` must be TOML, but need not be a valid configuration.
std::set<std::string> keys_allowed_in(std::string_view text);

}  // namespace seawall::proxy
