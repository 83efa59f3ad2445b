#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "wire/result.h"

namespace seawall::proxy {

struct WarmRow {
  std::string key;
  std::string value;
  std::optional<std::chrono::milliseconds> ttl;
  size_t line = 0;  ///< Where the row starts, from 1.
};

/// Streams a CSV file of `key,value[,ttl]`, with or without a header, to `take` until that returns
/// false, and gives the number of rows. A broken row ends it with an error that names its line.
Result<size_t> read_warm_file(const std::filesystem::path& path,
                              const std::function<bool(WarmRow row)>& take);

}  // namespace seawall::proxy
