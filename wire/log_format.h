#pragma once

#include <string>
#include <string_view>

namespace seawall::log {

/// As JSON, each line is an object with `time`, `level` and `message`.
enum class Format { text, json };

/// Holds from now on, across `start` and `stop`.
void set_format(Format format);

/// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 are left out.
std::string json_quoted(std::string_view text);

}  // namespace seawall::log
