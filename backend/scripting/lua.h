#pragma once

#include <lua.hpp>
#include <span>
#include <string_view>

/// Small additions to Lua's API. We link Lua's C++ build, whose errors are exceptions, so a
/// function that Lua calls may hold objects with destructors.
namespace seawall::backend::lua {

/// A string or a number as text; empty for anything else.
inline std::string_view text_at(lua_State* lua, int index) {
  size_t size = 0;
  const char* bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

inline std::string_view check_text(lua_State* lua, int argument) {
  size_t size = 0;
  const char* bytes = luaL_checklstring(lua, argument, &size);
  return {bytes, size};
}

inline void push(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

/// Pushes a field of the table at an absolute index, without metamethods, and returns its type.
inline int push_field(lua_State* lua, int table, std::string_view name) {
  push(lua, name);
  lua_rawget(lua, table);
  return lua_type(lua, -1);
}

/// Replaces the top value with a table that has it as its one field.
inline void wrap_in_table(lua_State* lua, const char* field) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, field);
}

/// Adds functions to the table on top.
inline void add_functions(lua_State* lua, std::initializer_list<luaL_Reg> functions) {
  for (const auto& [name, function] : functions) {
    lua_pushcfunction(lua, function);
    lua_setfield(lua, -2, name);
  }
}

/// Raises `{err = message}`, which reaches the client with its own error code and no position.
inline int raise(lua_State* lua, std::string_view message) {
  push(lua, message);
  wrap_in_table(lua, "err");
  return lua_error(lua);
}

/// Rounds toward zero. What does not fit gives the lowest integer, as in Redis on x86.
inline int64_t to_int64(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN;
}

/// Puts the stack back to the height that it has now.
class StackMark {
 public:
  explicit StackMark(lua_State* lua) : lua_(lua), top_(lua_gettop(lua)) {}
  StackMark(const StackMark&) = delete;
  ~StackMark() { lua_settop(lua_, top_); }

 private:
  lua_State* lua_;
  int top_;
};

}  // namespace seawall::backend::lua
