#include "backend/scripting/sandbox.h"

#include <algorithm>

#include "backend/scripting/interpreter.h"
#include "backend/scripting/string_functions.h"
#include "wire/headroom.h"

extern "C" {
#include <lua-bitop.h>
}

namespace seawall::backend::lua {
namespace {

/// Its address is the key under which a stand-in's metatable is marked. No script can make it.
char frozen_mark;

int refuse_write(lua_State* lua) { return luaL_error(lua, "Attempt to modify a readonly table"); }

int refuse_missing(lua_State* lua) {
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                    luaL_checkstring(lua, 2));
}

bool is_frozen(lua_State* lua, int index) {
  if (!lua_getmetatable(lua, index)) return false;
  lua_pushlightuserdata(lua, &frozen_mark);
  lua_rawget(lua, -2);
  const bool marked = lua_toboolean(lua, -1);
  lua_pop(lua, 2);
  return marked;
}

/// Pushes a stand-in for the table at `real`, and then its metatable.
void push_stand_in(lua_State* lua, int real) {
  lua_newtable(lua);
  lua_newtable(lua);
  lua_pushvalue(lua, real);
  lua_setfield(lua, -2, "__index");
  add_functions(lua, {{"__newindex", refuse_write}});
  lua_pushlightuserdata(lua, &frozen_mark);
  lua_pushboolean(lua, true);
  lua_rawset(lua, -3);
  lua_pushvalue(lua, -1);
  lua_setmetatable(lua, -3);
}

int call_guarded(lua_State* lua) {
  reinterpret_cast<Check>(lua_touserdata(lua, lua_upvalueindex(3)))(lua);
  return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}

void check_writable(lua_State* lua) {
  if (is_frozen(lua, 1)) refuse_write(lua);
}

/// For functions that read their table and do not return it.
void look_through(lua_State* lua) {
  if (!is_frozen(lua, 1)) return;
  luaL_getmetafield(lua, 1, "__index");
  lua_replace(lua, 1);
}

/// `pairs` returns its table, so it gets a copy.
void look_at_copy(lua_State* lua) {
  if (!is_frozen(lua, 1)) return;
  look_through(lua);
  lua_newtable(lua);
  for (lua_pushnil(lua); lua_next(lua, 1); lua_rawset(lua, -4)) {
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
  }
  lua_replace(lua, 1);
}

/// Lua would move every element from a negative position up, billions of them.
void check_insert(lua_State* lua) {
  constexpr lua_Integer lowest = -1'000'000;
  check_writable(lua);
  if (lua_gettop(lua) < 3) return;
  const lua_Integer position = lua_tointeger(lua, 2);
  luaL_argcheck(lua, position >= lowest && position <= INT_MAX, 2, "position out of bounds");
}

/// lua-bitop overruns its buffer when it negates the lowest count.
void clamp_digits(lua_State* lua) {
  if (!lua_isnumber(lua, 2)) return;
  const double digits = lua_tonumber(lua, 2);
  lua_pushnumber(lua, digits < 0 ? std::max(digits, -8.0) : std::min(8.0, digits));
  lua_replace(lua, 2);
}

/// A new coroutine counts its instructions from zero, so short ones might never meet the hook.
void check_time(lua_State* lua) { Interpreter::of(lua).check_time(lua); }

void note_settings(lua_State* lua) { Interpreter::of(lua).settings_changed = true; }

/// Lua's own would share the C library's generator among all scripts.
int random(lua_State* lua) {
  const double fraction = Interpreter::of(lua).random_fraction();
  const int count = lua_gettop(lua);
  if (count > 2) return luaL_error(lua, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(lua, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(lua, 1) : 1;
  const double high = luaL_checkint(lua, count);
  luaL_argcheck(lua, low <= high, count, "interval is empty");
  lua_pushnumber(lua, low + static_cast<double>(to_int64(fraction * (high - low + 1))));
  return 1;
}

int randomseed(lua_State* lua) {
  Interpreter::of(lua).seed_random(luaL_checkint(lua, 1));
  return 0;
}

void push_opened(lua_State* lua, lua_CFunction open) {
  lua_pushcfunction(lua, open);
  lua_call(lua, 0, 1);
}

void publish(lua_State* lua, const char* name) {
  freeze(lua);
  lua_setglobal(lua, name);
}

void open_base(lua_State* lua) {
  push_opened(lua, luaopen_base);
  // With newproxy a script could leave a finalizer to run in another's time.
  for (const char* name : {"dofile", "loadfile", "print", "newproxy"}) {
    lua_pushnil(lua);
    lua_setfield(lua, -2, name);
  }
  guard(lua, "rawset", check_writable);
  guard(lua, "setmetatable", check_writable);
  guard(lua, "rawget", look_through);
  guard(lua, "next", look_through);
  guard(lua, "pairs", look_at_copy);
  guard(lua, "collectgarbage", note_settings);
  replace_base_functions(lua);
  lua_pop(lua, 1);

  lua_getglobal(lua, "coroutine");
  for (const char* name : {"create", "wrap"}) guard(lua, name, check_time);
  publish(lua, "coroutine");
}

void open_string(lua_State* lua) {
  push_opened(lua, luaopen_string);
  replace_string_functions(lua);
  publish(lua, "string");

  lua_pushliteral(lua, "");
  lua_getmetatable(lua, -1);
  lua_getglobal(lua, "string");
  wrap_in_table(lua, "__index");
  freeze(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 2);
}

}  // namespace

void require_headroom(lua_State* lua, size_t bytes) {
  if (!wire::has_headroom(bytes, wire::Claim::buffer)) luaL_error(lua, "not enough memory");
}

void append_packed(lua_State* lua, std::string& packed, std::string_view more) {
  const size_t size = packed.size() + more.size();
  if (size > max_encoded_bytes) luaL_error(lua, "too much to pack");
  if (size > packed.capacity()) require_headroom(lua, 2 * size);
  packed += more;
}

void freeze(lua_State* lua) {
  const int real = lua_gettop(lua);
  push_stand_in(lua, real);
  // What getmetatable shows: an empty stand-in, which is its own metatable too.
  lua_newtable(lua);
  push_stand_in(lua, real + 3);
  lua_pushvalue(lua, -2);
  lua_setfield(lua, -2, "__metatable");
  lua_pop(lua, 1);
  lua_setfield(lua, real + 2, "__metatable");
  lua_settop(lua, real + 1);
  lua_replace(lua, real);
}

void forbid_missing_fields(lua_State* lua) {
  lua_pushcfunction(lua, refuse_missing);
  wrap_in_table(lua, "__index");
  lua_setmetatable(lua, -2);
}

void guard(lua_State* lua, const char* name, Check check) {
  lua_getfield(lua, -1, name);
  // The function runs in the guard's frame, where it must find its upvalue.
  if (!lua_getupvalue(lua, -1, 1)) lua_pushnil(lua);
  lua_insert(lua, -2);
  lua_pushlightuserdata(lua, reinterpret_cast<void*>(check));
  lua_pushcclosure(lua, call_guarded, 3);
  lua_setfield(lua, -2, name);
}

void open_libraries(lua_State* lua) {
  open_base(lua);
  open_string(lua);
  push_opened(lua, luaopen_table);
  guard(lua, "insert", check_insert);
  publish(lua, "table");
  push_opened(lua, luaopen_math);
  add_functions(lua, {{"random", random}, {"randomseed", randomseed}});
  publish(lua, "math");
  push_opened(lua, luaopen_bit);
  guard(lua, "tohex", clamp_digits);
  publish(lua, "bit");
  push_cjson(lua);
  publish(lua, "cjson");
  push_cmsgpack(lua);
  publish(lua, "cmsgpack");
  push_struct(lua);
  publish(lua, "struct");
}

void reset_settings(lua_State* lua) {
  lua_gc(lua, LUA_GCSETPAUSE, LUAI_GCPAUSE);
  lua_gc(lua, LUA_GCSETSTEPMUL, LUAI_GCMUL);
  lua_gc(lua, LUA_GCRESTART, 0);
  reset_cjson(lua);
}

}  // namespace seawall::backend::lua
