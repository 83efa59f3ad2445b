#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace seawall::backend {

/// The text of INFO.
class InfoPage {
 public:
  template <class T>
  void add(std::string_view name, const T& value) {
    text += fmt::format("{}:{}\r\n", name, value);
  }

  void add_bytes(std::string_view name, size_t bytes) {
    auto scaled = static_cast<double>(bytes);
    size_t unit = 0;
    for (; scaled >= 1024; scaled /= 1024) ++unit;
    add(name, bytes);
    add(fmt::format("{}_human", name),
        fmt::format("{:.{}f}{}", scaled, unit ? 2 : 0, "BKMGTPE"[unit]));
  }

  std::string text;
};

}  // namespace seawall::backend
