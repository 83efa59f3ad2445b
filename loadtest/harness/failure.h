#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

/// A test or a measurement cannot go on after a fault in its set-up, so the harness throws.
namespace seawall::loadtest {

template <class... Args>
std::runtime_error failure(fmt::format_string<Args...> format, Args&&... args) {
  return std::runtime_error(fmt::format(format, std::forward<Args>(args)...));
}

inline std::system_error system_failure(const std::string& what) {
  return {errno, std::generic_category(), what};
}

}  // namespace seawall::loadtest
