#include "backend/scripting/string_functions.h"

#include <algorithm>
#include <cstring>

#include "backend/scripting/pattern.h"

namespace seawall::backend::lua {
namespace {

bool take_anchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  pattern.remove_prefix(anchored ? 1 : 0);
  return anchored;
}

/// Where `find` and `match` begin, from 0.
size_t starting_point(lua_State* lua, std::string_view text) {
  const lua_Integer given = luaL_optinteger(lua, 3, 1);
  const lua_Integer size = std::ssize(text);
  return std::clamp<lua_Integer>(given < 0 ? given + size : given - 1, 0, size);
}

int push_bounds(lua_State* lua, size_t start, size_t end) {
  lua_pushinteger(lua, static_cast<lua_Integer>(start + 1));
  lua_pushinteger(lua, static_cast<lua_Integer>(end));
  return 2;
}

int push_nil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

int search(lua_State* lua, std::string_view text, std::string_view pattern, bool with_bounds) {
  const size_t first = starting_point(lua, text);
  const size_t last = take_anchor(pattern) ? first : text.size();
  Matcher matcher(lua, pattern, text);
  for (size_t start = first; start <= last; ++start) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (!end) continue;
    const int bounds = with_bounds ? push_bounds(lua, start, *end) : 0;
    return bounds + matcher.push_captures(!with_bounds);
  }
  return push_nil(lua);
}

int find(lua_State* lua) {
  const std::string_view text = check_text(lua, 1);
  const std::string_view pattern = check_text(lua, 2);
  if (!lua_toboolean(lua, 4) && std::strpbrk(pattern.data(), "$%(*+-.?[^")) {
    return search(lua, text, pattern, true);
  }
  const std::string_view rest = text.substr(starting_point(lua, text));
  const void* const found = memmem(rest.data(), rest.size(), pattern.data(), pattern.size());
  if (!found) return push_nil(lua);
  const size_t start = static_cast<const char*>(found) - text.data();
  return push_bounds(lua, start, start + pattern.size());
}

int match(lua_State* lua) {
  const std::string_view text = check_text(lua, 1);
  return search(lua, text, check_text(lua, 2), false);
}

/// Its upvalues are the text, the pattern and where to go on.
int next_match(lua_State* lua) {
  const std::string_view text = text_at(lua, lua_upvalueindex(1));
  Matcher matcher(lua, text_at(lua, lua_upvalueindex(2)), text);
  for (size_t start = lua_tointeger(lua, lua_upvalueindex(3)); start <= text.size(); ++start) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (!end) continue;
    lua_pushinteger(lua, static_cast<lua_Integer>(std::max(*end, start + 1)));
    lua_replace(lua, lua_upvalueindex(3));
    return matcher.push_captures(true);
  }
  return 0;
}

int gmatch(lua_State* lua) {
  check_text(lua, 1);
  check_text(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, next_match, 3);
  return 1;
}

/// Adds the text that is gsub's third argument, with what its `%` stand for.
void add_template(lua_State* lua, Matcher& matcher, std::string_view whole, luaL_Buffer& result) {
  const std::string_view text = text_at(lua, 3);
  for (size_t at = 0; at < text.size(); ++at) {
    matcher.spend(1);
    const bool escaped = text[at] == '%';
    if (escaped) ++at;
    const char letter = at < text.size() ? text[at] : '\0';
    if (!escaped || letter < '0' || letter > '9') {
      luaL_addchar(&result, letter);
      continue;
    }
    letter == '0' ? push(lua, whole) : matcher.push_capture(letter - '1');
    matcher.spend(lua_objlen(lua, -1));
    luaL_addvalue(&result);
  }
}

void add_replacement(lua_State* lua, Matcher& matcher, std::string_view whole,
                     luaL_Buffer& result) {
  if (lua_isstring(lua, 3)) return add_template(lua, matcher, whole, result);
  if (lua_istable(lua, 3)) {
    matcher.push_capture(0);
    lua_gettable(lua, 3);
  } else {
    lua_pushvalue(lua, 3);
    lua_call(lua, matcher.push_captures(true), 1);
  }
  if (!lua_toboolean(lua, -1)) {
    lua_pop(lua, 1);
    push(lua, whole);
  }
  if (!lua_isstring(lua, -1)) {
    luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  }
  matcher.spend(lua_objlen(lua, -1));
  luaL_addvalue(&result);
}

int gsub(lua_State* lua) {
  const std::string_view text = check_text(lua, 1);
  std::string_view pattern = check_text(lua, 2);
  const int most = luaL_optint(lua, 4, std::ssize(text) + 1);
  luaL_argcheck(lua, lua_isstring(lua, 3) || lua_isfunction(lua, 3) || lua_istable(lua, 3), 3,
                "string/function/table expected");
  const size_t last = take_anchor(pattern) ? 0 : text.size();
  Matcher matcher(lua, pattern, text);
  luaL_Buffer result;
  luaL_buffinit(lua, &result);
  int count = 0;
  size_t copied = 0;
  for (size_t start = 0; start <= last && count < most;) {
    const std::optional<size_t> end = matcher.match_at(start);
    if (end) {
      ++count;
      luaL_addlstring(&result, text.data() + copied, start - copied);
      add_replacement(lua, matcher, text.substr(start, *end - start), result);
      copied = *end;
    }
    start = std::max(copied, start + 1);
  }
  luaL_addlstring(&result, text.data() + copied, text.size() - copied);
  luaL_pushresult(&result);
  lua_pushinteger(lua, count);
  return 2;
}

/// Lua's own copies byte by byte, even for a result that it has no memory for, or that is empty.
int rep(lua_State* lua) {
  const std::string_view part = check_text(lua, 1);
  const size_t size = part.size() * std::max(luaL_checkint(lua, 2), 0);
  char* const bytes = static_cast<char*>(lua_newuserdata(lua, size));
  for (size_t filled = part.copy(bytes, size); filled < size; filled *= 2) {
    std::memcpy(bytes + filled, bytes, std::min(filled, size - filled));
  }
  push(lua, {bytes, size});
  return 1;
}

}  // namespace

void replace_string_functions(lua_State* lua) {
  add_functions(lua, {{"find", find},
                      {"match", match},
                      {"gmatch", gmatch},
                      {"gfind", gmatch},
                      {"gsub", gsub},
                      {"rep", rep}});
}

}  // namespace seawall::backend::lua
