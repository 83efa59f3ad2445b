#pragma once

#include <string>
#include <string_view>

namespace seawall::proxy {

/// `text` without the white space around it.
std::string_view trim(std::string_view text);
bool is_utf8(std::string_view bytes);
/// `text` in double quotes, with `escape` before each of its own, and before each `escape`.
std::string in_quotes(std::string_view text, char escape);

}  // namespace seawall::proxy
