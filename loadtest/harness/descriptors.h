#pragma once

#include <filesystem>
#include <string>

#include "loadtest/harness/process.h"

namespace seawall::loadtest {

inline size_t open_descriptors(const Process& process) {
  return std::distance(
      std::filesystem::directory_iterator("/proc/" + std::to_string(process.pid()) + "/fd"), {});
}

}  // namespace seawall::loadtest
