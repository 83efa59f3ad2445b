#pragma once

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

/// Reads `[FILE] [--directive value ...]`, without the program's name.
Result<Config> read_command_line(wire::Args words);

/// Brings `config.file` up to date, keeping its comments and its order.
Status rewrite_config_file(const Config& config, const wire::Users& users);

}  // namespace seawall::backend
