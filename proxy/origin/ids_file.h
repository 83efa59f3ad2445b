#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

#include "wire/result.h"

namespace seawall::proxy {

/// Streams a file of ids, one a line, to `take` until that returns false, and gives their number.
/// Blanks around an id and empty lines are dropped. Errors name the file and the line.
Result<size_t> read_ids_file(const std::filesystem::path& path,
                             const std::function<bool(std::string_view id)>& take);

/// Whether `id` would be read back as it is.
bool fits_ids_file(std::string_view id);

/// Replaces the file in one step. Each of the `ids` must fit.
Status write_ids_file(const std::filesystem::path& path, std::span<const std::string_view> ids);

}  // namespace seawall::proxy
