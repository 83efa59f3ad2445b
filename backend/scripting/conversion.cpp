#include "backend/scripting/conversion.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "wire/numbers.h"
#include "wire/value.h"

namespace seawall::backend::lua {
namespace {

using wire::Kind;
using wire::Protocol;

constexpr const char* counted_field = "ignore_error_stats_update";
constexpr size_t format_size = 3;

void push_wrapped(lua_State* lua, const char* field, std::string_view text) {
  push(lua, text);
  wrap_in_table(lua, field);
}

void push_aggregate(lua_State* lua, const wire::Element& header, std::string_view& input,
                    Protocol protocol) {
  luaL_checkstack(lua, 6, "reply nested too deeply");
  const auto count = static_cast<int>(header.number);
  if (header.kind != Kind::map && header.kind != Kind::set) {
    lua_createtable(lua, count, 0);
    for (int index = 1; index <= count; ++index) {
      push_reply(lua, input, protocol);
      lua_rawseti(lua, -2, index);
    }
    return;
  }
  const bool is_map = header.kind == Kind::map;
  lua_newtable(lua);
  for (int pair = 0; pair < (is_map ? count / 2 : count); ++pair) {
    push_reply(lua, input, protocol);
    is_map ? push_reply(lua, input, protocol) : lua_pushboolean(lua, true);
    lua_rawset(lua, -3);
  }
  wrap_in_table(lua, is_map ? "map" : "set");
}

class ReplyWriter {
 public:
  ReplyWriter(lua_State* lua, Protocol protocol, int64_t max_values, wire::Reply& out)
      : lua_(lua), protocol_(protocol), values_left_(max_values), out_(out) {}

  void write_top(int depth) {
    --values_left_;
    switch (lua_type(lua_, -1)) {
      case LUA_TSTRING: return out_.bulk(text_at(lua_, -1));
      case LUA_TNUMBER: return out_.integer(to_int64(lua_tonumber(lua_, -1)));
      case LUA_TBOOLEAN:
        if (protocol_ == Protocol::resp3) return out_.boolean(lua_toboolean(lua_, -1));
        return lua_toboolean(lua_, -1) ? out_.integer(1) : out_.null();
      case LUA_TTABLE: return table(depth + 1);
      default: return out_.null();
    }
  }

 private:
  void table(int depth) {
    constexpr int max_depth = 1000;
    if (depth > max_depth || !lua_checkstack(lua_, 8)) values_left_ = 0;
    if (values_left_ <= 0) return out_.error("ERR reached lua stack limit");
    if (out_.overflowed()) return;
    const StackMark mark(lua_);
    const int table = lua_gettop(lua_);
    const auto has = [&](std::string_view field, int type) {
      lua_settop(lua_, table);
      return push_field(lua_, table, field) == type;
    };
    if (has("err", LUA_TSTRING)) return out_.error(text_at(lua_, -1));
    if (has("ok", LUA_TSTRING)) return out_.status(text_at(lua_, -1));
    if (has("double", LUA_TNUMBER)) return out_.real(lua_tonumber(lua_, -1));
    if (has("big_number", LUA_TSTRING)) return big_number(std::string(text_at(lua_, -1)));
    if (has("verbatim_string", LUA_TTABLE) && verbatim(table + 1)) return;
    if (has("map", LUA_TTABLE)) return members(true, depth);
    if (has("set", LUA_TTABLE)) return members(false, depth);
    array(table, depth);
  }

  void big_number(std::string digits) {
    std::replace_if(
        digits.begin(), digits.end(), [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
    out_.resp3() ? out_.raw("(" + digits + "\r\n") : out_.bulk(digits);
  }

  bool verbatim(int table) {
    if (push_field(lua_, table, "format") != LUA_TSTRING) return false;
    std::string format(text_at(lua_, -1).substr(0, format_size));
    format.resize(format_size, ' ');
    if (push_field(lua_, table, "string") != LUA_TSTRING) return false;
    out_.verbatim(text_at(lua_, -1), format);
    return true;
  }

  void members(bool with_values, int depth) {
    size_t count = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); lua_pop(lua_, 1)) ++count;
    with_values ? out_.map(count) : out_.set(count);
    for (lua_pushnil(lua_); !out_.overflowed() && lua_next(lua_, -2); lua_pop(lua_, 1)) {
      lua_pushvalue(lua_, -2);
      write_top(depth);
      lua_pop(lua_, 1);
      if (with_values) write_top(depth);
    }
  }

  /// It ends at the first nil.
  void array(int table, int depth) {
    const auto fetch = [&](int index) {
      lua_settop(lua_, table);
      lua_rawgeti(lua_, table, index);
      return !lua_isnil(lua_, -1);
    };
    int count = 0;
    while (fetch(count + 1)) ++count;
    out_.array(count);
    for (int index = 1; fetch(index); ++index) write_top(depth);
  }

  lua_State* lua_;
  Protocol protocol_;
  int64_t values_left_;
  wire::Reply& out_;
};

}  // namespace

void push_reply(lua_State* lua, std::string_view& input, Protocol protocol) {
  wire::Element element;
  if (wire::take_element(input, element) != wire::Parsed::complete) {
    raise(lua, "ERR the reply is too large for a script");
  }
  switch (element.kind) {
    case Kind::integer: return lua_pushnumber(lua, static_cast<double>(element.number));
    case Kind::bulk: return push(lua, element.text);
    case Kind::status: return push_wrapped(lua, "ok", element.text);
    case Kind::error: return push_command_error(lua, element.text);
    case Kind::null:
      return protocol == Protocol::resp3 ? lua_pushnil(lua) : lua_pushboolean(lua, false);
    case Kind::boolean: return lua_pushboolean(lua, element.number != 0);
    case Kind::big_number: return push_wrapped(lua, "big_number", element.text);
    case Kind::real:
      lua_pushnumber(lua, wire::parse_double(element.text).value_or(NAN));
      return wrap_in_table(lua, "double");
    case Kind::verbatim:
      push_wrapped(lua, "string", element.text.substr(format_size + 1));
      push(lua, element.text.substr(0, format_size));
      lua_setfield(lua, -2, "format");
      return wrap_in_table(lua, "verbatim_string");
    default: return push_aggregate(lua, element, input, protocol);
  }
}

void push_command_error(lua_State* lua, std::string_view message) {
  push_wrapped(lua, "err", message);
  lua_pushboolean(lua, true);
  lua_setfield(lua, -2, counted_field);
}

std::optional<ScriptError> error_on_top(lua_State* lua) {
  if (!lua_istable(lua, -1)) return std::nullopt;
  const StackMark mark(lua);
  const int table = lua_gettop(lua);
  if (push_field(lua, table, "err") != LUA_TSTRING) return std::nullopt;
  push_field(lua, table, counted_field);
  return ScriptError{text_at(lua, -2), lua_toboolean(lua, -1) != 0};
}

void write_reply(lua_State* lua, Protocol protocol, int64_t max_values, wire::Reply& out) {
  ReplyWriter(lua, protocol, max_values, out).write_top(0);
}

}  // namespace seawall::backend::lua
