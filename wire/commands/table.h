#pragma once

#include <algorithm>
#include <stdexcept>

#include "wire/commands/control_rows.h"
#include "wire/commands/data_rows.h"

namespace seawall::wire {

/// Every command that Seawall knows. Dispatch, locking, routing, ACL checks and COMMAND all read
/// it. Include this only for `command_id`; `all_commands` gives the rows at less cost to the build.
inline constexpr auto command_table = [] {
  std::array<Command, 1 + rows::data_rows.size() + rows::control_rows.size()> table{};
  table[unknown_command_id] = {.name = "", .arity = -1};
  std::copy(rows::control_rows.begin(), rows::control_rows.end(),
            std::copy(rows::data_rows.begin(), rows::data_rows.end(), table.begin() + 1));
  Command* container = nullptr;
  uint16_t id = 0;
  for (Command& command : table) {
    command.id = id++;
    if (command.is_subcommand()) {
      ++container->subcommands;
    } else {
      container = &command;
    }
  }
  return table;
}();

/// For `case command_id("get"):`. A name that the table lacks does not compile.
consteval uint16_t command_id(std::string_view name) {
  for (const Command& command : command_table) {
    if (command.name == name) return command.id;
  }
  throw std::invalid_argument("no such command");
}

}  // namespace seawall::wire
