// The cmsgpack library, on libmpack's tokens.

#include <array>
#include <cmath>
#include <string>

#include "backend/scripting/sandbox.h"

extern "C" {
#include <mpack.h>
}
#undef bool

namespace seawall::backend::lua {
namespace {

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua) {}

  /// Packs and pops the value on top.
  void value(int depth) {
    // Deeper tables become nil, which is also how cycles end.
    constexpr int max_depth = 16;
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      token(mpack_pack_str(lua_objlen(lua_, -1)));
      append(text_at(lua_, -1));
    } else if (type == LUA_TNUMBER) {
      number(lua_tonumber(lua_, -1));
    } else if (type == LUA_TBOOLEAN) {
      token(mpack_pack_boolean(lua_toboolean(lua_, -1)));
    } else if (type == LUA_TTABLE && depth < max_depth) {
      table(depth + 1);
    } else {
      token(mpack_pack_nil());
    }
    lua_pop(lua_, 1);
  }

  std::string_view bytes() const { return bytes_; }

 private:
  void number(double value) {
    const int64_t whole = to_int64(value);
    if (static_cast<double>(whole) != value) return token(mpack_pack_float(value));
    whole < 0 ? negative(whole) : token(mpack_pack_uint(whole));
  }

  /// libmpack chooses the width of a negative number by its low half alone, and so loses some.
  void negative(int64_t value) {
    constexpr int int8_code = 0xd0;
    const int size_class = (value < INT8_MIN) + (value < INT16_MIN) + (value < INT32_MIN);
    if (value < -32) bytes_ += static_cast<char>(int8_code + size_class);
    for (int byte = 1 << size_class; byte-- > 0;) bytes_ += static_cast<char>(value >> 8 * byte);
  }

  void table(int depth) {
    luaL_checkstack(lua_, 4, "in cmsgpack.pack");
    int count = 0;
    double last_index = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2); ++count) {
      lua_pop(lua_, 1);
      const double key = lua_type(lua_, -1) == LUA_TNUMBER ? lua_tonumber(lua_, -1) : 0;
      last_index = key >= 1 && key == std::floor(key) ? std::max(last_index, key) : INFINITY;
    }
    if (last_index == count) {
      token(mpack_pack_array(count));
      for (int index = 1; index <= count; ++index) {
        lua_rawgeti(lua_, -1, index);
        value(depth);
      }
      return;
    }
    token(mpack_pack_map(count));
    for (lua_pushnil(lua_); lua_next(lua_, -2); value(depth)) {
      lua_pushvalue(lua_, -2);
      value(depth);
    }
  }

  void token(mpack_token_t token) {
    mpack_tokbuf_t state;
    mpack_tokbuf_init(&state);
    std::array<char, MPACK_MAX_TOKEN_LEN> text;
    char* end = text.data();
    size_t room = text.size();
    mpack_write(&state, &end, &room, &token);
    append({text.data(), end});
  }

  void append(std::string_view more) { append_packed(lua_, bytes_, more); }

  lua_State* lua_;
  std::string bytes_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view input) : lua_(lua), rest_(input) {}

  size_t remaining() const { return rest_.size(); }

  void push_value() {
    // This bounds the depth too.
    luaL_checkstack(lua_, 3, "too many values at once; use unpack_one or unpack_limit");
    const mpack_token_t token = next_token();
    switch (token.type) {
      case MPACK_TOKEN_NIL: return lua_pushnil(lua_);
      case MPACK_TOKEN_BOOLEAN: return lua_pushboolean(lua_, mpack_unpack_boolean(token));
      case MPACK_TOKEN_UINT: return lua_pushnumber(lua_, mpack_unpack_uint(token));
      case MPACK_TOKEN_SINT: return lua_pushnumber(lua_, mpack_unpack_sint(token));
      case MPACK_TOKEN_FLOAT: return lua_pushnumber(lua_, mpack_unpack_float(token));
      case MPACK_TOKEN_BIN:
      case MPACK_TOKEN_STR:
        require(token.length);
        push(lua_, rest_.substr(0, token.length));
        return rest_.remove_prefix(token.length);
      case MPACK_TOKEN_ARRAY:
      case MPACK_TOKEN_MAP: return push_table(token.length, token.type == MPACK_TOKEN_MAP);
      default: luaL_error(lua_, "Bad data format in input.");
    }
  }

 private:
  void push_table(size_t count, bool has_keys) {
    lua_newtable(lua_);
    for (size_t index = 1; index <= count; ++index) {
      has_keys ? push_value() : lua_pushnumber(lua_, index);
      push_value();
      lua_rawset(lua_, -3);
    }
  }

  mpack_token_t next_token() {
    require(1);
    mpack_tokbuf_t state;
    mpack_tokbuf_init(&state);
    const char* at = rest_.data();
    size_t left = rest_.size();
    mpack_token_t token;
    const int status = mpack_read(&state, &at, &left, &token);
    if (status == MPACK_ERROR) luaL_error(lua_, "Bad data format in input.");
    if (status == MPACK_EOF) require(SIZE_MAX);
    rest_ = {at, left};
    return token;
  }

  void require(size_t bytes) {
    if (rest_.size() < bytes) luaL_error(lua_, "Missing bytes in input.");
  }

  lua_State* lua_;
  std::string_view rest_;
};

int pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int argument = 1; argument <= count; ++argument) {
    lua_pushvalue(lua, argument);
    packer.value(0);
  }
  push(lua, packer.bytes());
  return 1;
}

int unpack(lua_State* lua) {
  Unpacker input(lua, check_text(lua, 1));
  int count = 0;
  for (; input.remaining() > 0; ++count) input.push_value();
  return count;
}

/// Returns the offset of what is left, or -1, and then the values.
int unpack_some(lua_State* lua, lua_Integer limit, lua_Integer offset) {
  const std::string_view bytes = check_text(lua, 1);
  if (limit == 0 && offset == 0) return unpack(lua);
  if (limit < 0 || offset < 0) {
    return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                      static_cast<int>(offset), static_cast<int>(limit));
  }
  if (offset > std::ssize(bytes)) {
    return luaL_error(lua, "Start offset %d greater than input length %d.",
                      static_cast<int>(offset), static_cast<int>(bytes.size()));
  }
  Unpacker input(lua, bytes.substr(offset));
  int count = 0;
  for (; input.remaining() > 0 && count < limit; ++count) input.push_value();
  const auto left = static_cast<lua_Integer>(input.remaining());
  lua_pushinteger(lua, left == 0 ? -1 : std::ssize(bytes) - left);
  lua_insert(lua, -count - 1);
  return count + 1;
}

int unpack_one(lua_State* lua) { return unpack_some(lua, 1, luaL_optinteger(lua, 2, 0)); }

int unpack_limit(lua_State* lua) {
  return unpack_some(lua, luaL_checkinteger(lua, 2), luaL_optinteger(lua, 3, 0));
}

}  // namespace

void push_cmsgpack(lua_State* lua) {
  lua_newtable(lua);
  add_functions(lua, {{"pack", pack},
                      {"unpack", unpack},
                      {"unpack_one", unpack_one},
                      {"unpack_limit", unpack_limit}});
}

}  // namespace seawall::backend::lua
