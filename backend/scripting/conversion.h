#pragma once

#include <optional>

#include "backend/scripting/lua.h"
#include "wire/reply.h"

/// Between replies and Lua values, by the rules of Redis's Lua API.
namespace seawall::backend::lua {

/// Takes one whole reply, written in `protocol`, from the front of `input`, and pushes its value.
void push_reply(lua_State* lua, std::string_view& input, wire::Protocol protocol);

/// Pushes the table that stands for a command's error, which INFO has counted already.
void push_command_error(lua_State* lua, std::string_view message);

struct ScriptError {
  std::string_view message;
  bool counted = false;
};
/// The error that the value on top stands for, if it is a table with a string in `err`.
std::optional<ScriptError> error_on_top(lua_State* lua);

/// Writes the value on top as a reply. `protocol` is the one that the script chose. No script code
/// runs. Tables may share or contain each other, so past a depth, or after `max_values`, an error
/// stands in the place of each further table.
void write_reply(lua_State* lua, wire::Protocol protocol, int64_t max_values, wire::Reply& out);

}  // namespace seawall::backend::lua
