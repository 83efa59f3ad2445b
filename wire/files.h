#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "wire/result.h"

/// Small text files that a server reads and rewrites: its configuration and its users.
namespace seawall::wire {

/// The lines of a file, without their ends (LF or CRLF) and without a byte order mark.
Result<std::vector<std::string>> read_lines(const std::string& path);

/// Replaces a file's content in one step that survives a crash, and keeps its permissions.
Status replace_file(const std::string& path, std::string_view content);

}  // namespace seawall::wire
