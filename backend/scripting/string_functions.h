#pragma once

#include "backend/scripting/lua.h"

namespace seawall::backend::lua {

/// Puts our own versions of the string functions that could run for very long, and which in stock
/// Lua cannot be interrupted, into the table on top.
void replace_string_functions(lua_State* lua);

}  // namespace seawall::backend::lua
