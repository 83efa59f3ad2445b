#pragma once

#include <string>

#include "backend/scripting/lua.h"

/// The libraries that scripts see, and the means by which they are kept apart.
///
/// Stock Lua has no read-only tables. So a script is only ever given an empty stand-in whose
/// metatable reads from the real table and refuses writes, and the few functions that pass
/// metatables by are guarded. A guard also stands before each library function that some argument
/// could crash.
namespace seawall::backend::lua {

/// The most that cjson, cmsgpack or struct encodes in one call. Their buffers are not Lua's.
inline constexpr size_t max_encoded_bytes = size_t{128} << 20;
/// Raises Lua's own error unless such a buffer fits under a cap on the process's memory.
void require_headroom(lua_State* lua, size_t bytes);
/// Adds to what cmsgpack or struct has packed so far, within both limits.
void append_packed(lua_State* lua, std::string& packed, std::string_view more);

/// Replaces the table on top with its read-only stand-in.
void freeze(lua_State* lua);
/// Makes it an error to read a field that the table on top lacks.
void forbid_missing_fields(lua_State* lua);

using Check = void (*)(lua_State*);
/// Has `check` look at, and perhaps change, the arguments of a C function in the table on top.
/// That function may have one upvalue.
void guard(lua_State* lua, const char* name, Check check);

/// Compiles source text, never bytecode. If `paced`, it gives up on a source that takes far too
/// long. As luaL_loadbuffer otherwise.
int load_text(lua_State* lua, std::string_view source, const char* chunk_name, bool paced = true);

/// Fills the table of globals with the safe part of Lua's own libraries and with ours.
void open_libraries(lua_State* lua);
/// Undoes what a script did to the collector's and cjson's settings.
void reset_settings(lua_State* lua);

/// Each pushes its library.
void push_cjson(lua_State* lua);
void push_cmsgpack(lua_State* lua);
void push_struct(lua_State* lua);
void reset_cjson(lua_State* lua);

/// The functions of the base library that we have our own versions of; into the table on top.
void replace_base_functions(lua_State* lua);

}  // namespace seawall::backend::lua
