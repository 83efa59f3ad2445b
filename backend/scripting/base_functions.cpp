// Our own versions of the base functions that are unsafe in stock Lua, or that differ in Redis.

#include <chrono>
#include <ctime>
#include <optional>

#include "backend/scripting/interpreter.h"
#include "backend/scripting/sandbox.h"

namespace seawall::backend::lua {
namespace {

/// Lua's parser is quadratic in a few constructs, and nothing can interrupt it. So it gets the
/// source a piece at a time, for as long as it keeps a pace that ordinary code is far ahead of.
class PacedSource {
 public:
  explicit PacedSource(std::string_view source) : rest_(source) {}

  static const char* read(lua_State* /*lua*/, void* self, size_t* size) {
    const std::string_view piece = static_cast<PacedSource*>(self)->take_piece();
    *size = piece.size();
    return piece.data();
  }

  bool was_cut_short() const { return was_cut_short_; }

 private:
  static constexpr size_t piece_bytes = 4096;

  /// A busy machine must not make a script fail.
  static std::chrono::nanoseconds thread_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::string_view take_piece() {
    using namespace std::chrono_literals;
    if (rest_.size() > piece_bytes) {
      const auto now = thread_time();
      deadline_ = deadline_.value_or(now + 400ms) + piece_bytes * 200ns;
      was_cut_short_ = now > *deadline_;
    }
    if (was_cut_short_) rest_ = {};
    const std::string_view piece = rest_.substr(0, piece_bytes);
    rest_.remove_prefix(piece.size());
    return piece;
  }

  std::string_view rest_;
  std::optional<std::chrono::nanoseconds> deadline_;
  bool was_cut_short_ = false;
};

int load_or_explain(lua_State* lua, std::string_view source, const char* chunk_name) {
  if (load_text(lua, source, chunk_name) == 0) return 1;
  lua_pushnil(lua);
  lua_insert(lua, -2);
  return 2;
}

int loadstring(lua_State* lua) {
  const std::string_view source = check_text(lua, 1);
  return load_or_explain(lua, source, luaL_optstring(lua, 2, source.data()));
}

/// Reads every piece first, so that no script runs while the parser does.
int load(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TFUNCTION);
  const char* chunk_name = luaL_optstring(lua, 2, "=(load)");
  luaL_Buffer source;
  luaL_buffinit(lua, &source);
  while (true) {
    lua_pushvalue(lua, 1);
    lua_call(lua, 0, 1);
    if (text_at(lua, -1).empty()) break;
    luaL_addvalue(&source);
  }
  lua_pop(lua, 1);
  luaL_pushresult(&source);
  return load_or_explain(lua, text_at(lua, -1), chunk_name);
}

/// Lua's own overflows when it counts a very wide range.
void check_range(lua_State* lua) {
  luaL_checktype(lua, 1, LUA_TTABLE);
  const int64_t first = luaL_optint(lua, 2, 1);
  const int64_t last = luaL_optint(lua, 3, lua_objlen(lua, 1));
  if (last - first >= LUAI_MAXCSTACK) luaL_error(lua, "too many results to unpack");
}

/// Gives a command's error as its text, not as a table.
int pcall(lua_State* lua) {
  luaL_checkany(lua, 1);
  const bool ok = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0) == 0;
  if (!ok && lua_istable(lua, 1)) {
    push_field(lua, 1, "err") == LUA_TSTRING ? lua_replace(lua, 1) : lua_pop(lua, 1);
  }
  luaL_checkstack(lua, 1, "too many results");
  lua_pushboolean(lua, ok);
  lua_insert(lua, 1);
  return lua_gettop(lua);
}

int handle_unless_ended(lua_State* lua) {
  if (Interpreter::of(lua).was_ended()) return 1;
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, 1, 1);
  return 1;
}

/// The handler of an error from the hook would run with hooks off, where nothing could stop it.
void wrap_handler(lua_State* lua) {
  luaL_checkany(lua, 2);
  lua_settop(lua, 2);
  lua_pushcclosure(lua, handle_unless_ended, 1);
}

}  // namespace

int load_text(lua_State* lua, std::string_view source, const char* chunk_name, bool paced) {
  if (source.starts_with(LUA_SIGNATURE[0])) {
    lua_pushliteral(lua, "bytecode is not accepted");
    return LUA_ERRSYNTAX;
  }
  // The parser does not keep its chunk's name from the collector.
  lua_pushstring(lua, chunk_name);
  PacedSource pieces(source);
  const int status = paced ? lua_load(lua, PacedSource::read, &pieces, chunk_name)
                           : luaL_loadbuffer(lua, source.data(), source.size(), chunk_name);
  lua_remove(lua, -2);
  if (!pieces.was_cut_short()) return status;
  lua_pop(lua, 1);
  lua_pushliteral(lua, "the script takes too long to compile");
  return LUA_ERRSYNTAX;
}

void replace_base_functions(lua_State* lua) {
  add_functions(lua, {{"loadstring", loadstring}, {"load", load}, {"pcall", pcall}});
  guard(lua, "unpack", check_range);
  guard(lua, "xpcall", wrap_handler);
}

}  // namespace seawall::backend::lua
