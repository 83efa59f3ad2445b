#pragma once

#include "backend/scripting/lua.h"
#include "backend/scripting/watchdog.h"

namespace seawall::backend::lua {

/// Pushes the read-only table `redis` that a running script or function has.
void push_redis_api(lua_State* lua, ScriptKind kind);
/// Pushes the one that a library's body has during FUNCTION LOAD.
void push_load_time_api(lua_State* lua);

int register_function(lua_State* lua);

}  // namespace seawall::backend::lua
