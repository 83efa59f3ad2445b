// redis.register_function, with its arguments in order or by name.

#include "backend/scripting/function_libraries.h"
#include "backend/scripting/redis_api.h"

namespace seawall::backend::lua {
namespace {

struct Registration {
  std::optional<std::string> name;
  std::optional<std::string> description;
  std::optional<Reference> callback;
  ScriptFlags flags{.declared = true};
};

Error wrong_type_of(std::string_view argument, std::string_view type) {
  return fail("{} argument given to redis.register_function must be a {}", argument, type);
}

Status read_flags(lua_State* lua, ScriptFlags& flags) {
  if (!lua_istable(lua, -1)) {
    return Error(
        "flags argument to redis.register_function must be a table representing function flags");
  }
  for (int index = 1; index <= static_cast<int>(lua_objlen(lua, -1)); ++index) {
    lua_rawgeti(lua, -1, index);
    if (!flags.add(wire::lower(text_at(lua, -1)))) return Error("unknown flag given");
    lua_pop(lua, 1);
  }
  return {};
}

/// Its value is on top.
Status read_named(lua_State* lua, const std::string& name, Registration& given) {
  if (name == "flags") return read_flags(lua, given.flags);
  if (name == "callback") {
    if (!lua_isfunction(lua, -1)) return wrong_type_of(name, "function");
    lua_pushvalue(lua, -1);
    given.callback.emplace(lua);
  } else if (name == "function_name" || name == "description") {
    if (!lua_isstring(lua, -1)) return wrong_type_of(name, "string");
    (name == "description" ? given.description : given.name) = text_at(lua, -1);
  } else {
    return Error("unknown argument given to redis.register_function");
  }
  return {};
}

Status read_arguments(lua_State* lua, Registration& given) {
  if (lua_gettop(lua) == 2) {
    if (!lua_isstring(lua, 1)) {
      return Error("first argument to redis.register_function must be a string");
    }
    if (!lua_isfunction(lua, 2)) {
      return Error("second argument to redis.register_function must be a function");
    }
    given.name = text_at(lua, 1);
    given.callback.emplace(lua);
    return {};
  }
  if (lua_gettop(lua) != 1) return Error("wrong number of arguments to redis.register_function");
  if (!lua_istable(lua, 1)) {
    return Error(
        "calling redis.register_function with a single argument is only applicable to Lua table "
        "(representing named arguments).");
  }
  for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1)) {
    if (lua_type(lua, -2) != LUA_TSTRING) {
      return Error("named argument key given to redis.register_function is not a string");
    }
    TRY(read_named(lua, wire::lower(text_at(lua, -2)), given));
  }
  return {};
}

Status add_function(lua_State* lua, std::vector<Script>* functions) {
  constexpr size_t max_functions = 10'000;
  constexpr size_t max_text = 4096;
  if (!functions) {
    return Error("redis.register_function can only be called on FUNCTION LOAD command");
  }
  Registration given;
  TRY(read_arguments(lua, given));
  if (!given.name) return Error("redis.register_function must get a function name argument");
  if (!given.callback) return Error("redis.register_function must get a callback argument");
  if (!is_valid_name(*given.name)) return Error(invalid_name_error);
  if (given.name->size() + given.description.value_or("").size() > max_text) {
    return fail("a function's name and description take at most {} bytes", max_text);
  }
  if (functions->size() == max_functions) {
    return fail("a library has at most {} functions", max_functions);
  }
  const std::string name = wire::lower(*given.name);
  for (const Script& other : *functions) {
    if (wire::is_word(other.name, name)) return Error("Function already exists in the library");
  }
  functions->push_back({*given.name, given.flags, std::move(*given.callback), given.description});
  return {};
}

}  // namespace

int register_function(lua_State* lua) {
  const Status status = add_function(lua, Interpreter::of(lua).registered);
  return status.ok() ? 0 : raise(lua, "ERR " + status.message());
}

}  // namespace seawall::backend::lua
