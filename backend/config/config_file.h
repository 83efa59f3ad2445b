#pragma once

#include <functional>
#include <string>

#include "backend/config/config.h"
#include "wire/commands/command.h"
#include "wire/result.h"

namespace seawall::wire {
class Users;
}

/// redis.conf and redis-server's command line.
namespace seawall::backend {

/// Applies one line's words: a directive's name and its value. The error shows no value.
Status apply_directive(Config& config, wire::Args words);

/// Reads a file with its includes. An error names the file and the line.
Status read_config_file(Config& config, const std::string& path);

/// Takes the words that follow `sentinel`, and the file and the line; no file for an option.
using SentinelLine = std::function<void(wire::Args words, std::string_view file, size_t line)>;

/// Reads `[FILE] [--directive value ...]`, without the program's name, on top of `config`.
/// `sentinel` directives are refused unless there is a taker for them.
Result<Config> read_command_line(wire::Args words, Config config = {},
                                 const SentinelLine& sentinel_line = {});

/// `text` in a form that reads back as one word or, if it `is_list`, as its words.
std::string spelled(std::string_view text, bool is_list = false);

/// Brings `config.file` up to date, keeping its comments and its order.
Status rewrite_config_file(const Config& config, const wire::Users& users);

}  // namespace seawall::backend
