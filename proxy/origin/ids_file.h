#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "wire/result.h"

namespace seawall::proxy {

/// Streams a file of ids, one a line, to `take` until that returns false, and gives their number.
/// Blanks around an id and empty lines are dropped. Errors name the file and the line.
Result<size_t> read_ids_file(const std::filesystem::path& path,
                             const std::function<bool(std::string_view id)>& take);

}  // namespace seawall::proxy
