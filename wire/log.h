#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "wire/result.h"

/// A thin front to spdlog, which is too heavy to include everywhere.
namespace seawall::log {

enum class Level { debug, info, warning, error, off };

/// From here on lines go through a bounded queue to `file` (standard output if empty), so that a
/// slow sink never blocks the caller. Before this they are written at once to standard error.
Status start(const std::string& file = {});
/// Writes what is queued. Call before the process exits.
void stop();

void set_level(Level level);
void write(Level level, std::string_view line);

/// `bytes` quoted, with all but printable ASCII escaped, and cut to `limit` bytes.
std::string quoted(std::string_view bytes, size_t limit = 128);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace seawall::log
