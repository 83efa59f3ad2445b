#pragma once

#include <string_view>

namespace seawall::proxy {

/// One of the page's files, which are built into the program.
struct Asset {
  std::string_view path;
  const char* type;
  const char* text;
};

/// Null if there is none.
const Asset* find_asset(std::string_view path);

}  // namespace seawall::proxy
