#include "backend/sentinel/setup.h"

#include <filesystem>

#include "backend/config/config_file.h"

namespace seawall::backend::sentinel {

bool is_asked_for(wire::Args command_line) {
  return std::find(command_line.begin(), command_line.end(), "--sentinel") != command_line.end();
}

Result<Setup> read_setup(wire::Args command_line) {
  if (command_line.size() == 2 && command_line[0] == "--sentinel") {
    command_line = command_line.subspan(1);
  }
  Setup setup;
  const auto take = [&](wire::Args words, std::string_view file, size_t line) {
    setup.directives.push_back({Words(words.begin(), words.end()),
                                file.empty() ? "command line" : fmt::format("{}:{}", file, line),
                                file == command_line[0]});
  };
  // As in Redis: other sentinels must be able to reach it.
  setup.config =
      TRY(read_command_line(command_line, {.port = 26379, .protected_mode = false}, take));
  if (!std::filesystem::is_regular_file(setup.config.file)) {
    return Error("a sentinel keeps its state in a file: seawall-node sentinel.conf --sentinel");
  }
  return setup;
}

}  // namespace seawall::backend::sentinel
