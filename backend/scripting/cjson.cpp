// lua-cjson, behind guards: it allocates outside Lua, and ends the process when that fails.

#include <algorithm>

#include "backend/scripting/interpreter.h"
#include "backend/scripting/sandbox.h"

extern "C" {
#include <lua-cjson.h>
}

namespace seawall::backend::lua {
namespace {

constexpr int max_depth = 1000;
constexpr const char* reset_key = "reset cjson";
constexpr std::string_view reset_source = R"(
  local cjson = ...
  return function()
    cjson.encode_sparse_array(false, 2, 10)
    cjson.encode_max_depth(1000)
    cjson.decode_max_depth(1000)
    cjson.encode_number_precision(14)
    cjson.encode_keep_buffer(false)
    cjson.encode_invalid_numbers(false)
    cjson.decode_invalid_numbers(true)
  end)";

/// Adds about the size that the value on top has as JSON, before escapes.
void measure(lua_State* lua, int depth, double& bytes) {
  constexpr double bytes_a_value = 8;
  bytes += bytes_a_value;
  if (lua_type(lua, -1) == LUA_TSTRING) bytes += static_cast<double>(lua_objlen(lua, -1));
  if (bytes > max_encoded_bytes) luaL_error(lua, "Cannot serialise, the result is too large");
  if (!lua_istable(lua, -1)) return;
  if (depth > max_depth || !lua_checkstack(lua, 4)) {
    luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
  }
  double last_index = 0;
  for (lua_pushnil(lua); lua_next(lua, -2);) {
    measure(lua, depth + 1, bytes);
    lua_pop(lua, 1);
    if (lua_type(lua, -1) == LUA_TNUMBER) last_index = std::max(last_index, lua_tonumber(lua, -1));
    if (lua_type(lua, -1) == LUA_TSTRING) measure(lua, depth, bytes);
  }
  if (Interpreter::of(lua).json_fills_any_gap) bytes += last_index * bytes_a_value;
}

void check_encodable(lua_State* lua) {
  if (lua_gettop(lua) != 1) return;
  double bytes = 0;
  measure(lua, 1, bytes);
  if (bytes > max_encoded_bytes) luaL_error(lua, "Cannot serialise, the result is too large");
  // It makes room for an escape of six bytes in the place of each, in a buffer that doubles.
  constexpr double most_growth = 6 * 3;
  require_headroom(lua, static_cast<size_t>(bytes * most_growth));
}

void check_decodable(lua_State* lua) { require_headroom(lua, lua_objlen(lua, 1)); }

void note_setting(lua_State* lua) { Interpreter::of(lua).settings_changed = true; }

void note_sparse_setting(lua_State* lua) {
  constexpr lua_Integer modest = 10;
  note_setting(lua);
  const lua_Integer ratio = luaL_optinteger(lua, 2, modest);
  if (ratio == 0 || ratio > modest || luaL_optinteger(lua, 3, modest) > modest) {
    Interpreter::of(lua).json_fills_any_gap = true;
  }
}

}  // namespace

void push_cjson(lua_State* lua) {
  lua_pushcfunction(lua, luaopen_cjson);
  lua_call(lua, 0, 1);
  // A kept buffer would stay as large as the largest document, uncounted.
  lua_getfield(lua, -1, "encode_keep_buffer");
  lua_pushboolean(lua, false);
  lua_call(lua, 1, 0);
  guard(lua, "encode", check_encodable);
  guard(lua, "decode", check_decodable);
  guard(lua, "encode_sparse_array", note_sparse_setting);
  for (const char* name :
       {"encode_max_depth", "decode_max_depth", "encode_number_precision", "encode_keep_buffer",
        "encode_invalid_numbers", "decode_invalid_numbers"}) {
    guard(lua, name, note_setting);
  }
  // Another instance would have no guards.
  lua_pushnil(lua);
  lua_setfield(lua, -2, "new");
  load_text(lua, reset_source, reset_key);
  lua_pushvalue(lua, -2);
  lua_call(lua, 1, 1);
  lua_setfield(lua, LUA_REGISTRYINDEX, reset_key);
}

void reset_cjson(lua_State* lua) {
  lua_getfield(lua, LUA_REGISTRYINDEX, reset_key);
  lua_call(lua, 0, 0);
  Interpreter::of(lua).json_fills_any_gap = false;
}

}  // namespace seawall::backend::lua
