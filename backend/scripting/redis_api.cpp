#include "backend/scripting/redis_api.h"

#include <cmath>

#include "backend/scripting/conversion.h"
#include "backend/scripting/interpreter.h"
#include "backend/scripting/sandbox.h"
#include "wire/acl/permissions.h"
#include "wire/log.h"
#include "wire/session/client.h"
#include "wire/version.h"

namespace seawall::backend::lua {
namespace {

// A library's body cannot reach the functions that use this, so there always is one.
Run& run_of(lua_State* lua) { return *Interpreter::of(lua).running; }

wire::NumberText as_argument(double number) {
  const int64_t whole = to_int64(number);
  const bool plain = static_cast<double>(whole) == number && whole != 0 && std::abs(number) < 1e17;
  return plain ? wire::NumberText(whole) : wire::NumberText(number);
}

/// The arguments as a command's words, which last until the next call.
Result<Args> read_words(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count == 0) return Error("ERR Please specify at least one argument for this redis lib call");
  auto& scratch = Interpreter::of(lua).scratch;
  scratch.words.clear();
  scratch.numbers.clear();
  scratch.numbers.reserve(count);
  for (int index = 1; index <= count; ++index) {
    const int type = lua_type(lua, index);
    if (type == LUA_TSTRING) {
      scratch.words.push_back(text_at(lua, index));
    } else if (type == LUA_TNUMBER) {
      scratch.words.push_back(scratch.numbers.emplace_back(as_argument(lua_tonumber(lua, index))));
    } else {
      return Error("ERR Lua redis lib command arguments must be strings or integers");
    }
  }
  return Args(scratch.words);
}

/// Pushes the reply, and says whether it is anything but an error.
bool call_command(lua_State* lua) {
  const Result<Args> words = read_words(lua);
  if (!words.ok()) {
    push(lua, words.message());
    wrap_in_table(lua, "err");
    return false;
  }
  Interpreter& interpreter = Interpreter::of(lua);
  Run& run = *interpreter.running;
  wire::Buffer& buffer = interpreter.scratch.reply;
  buffer.clear();
  Reply out(buffer, run.protocol);
  const Status status = run.call(*words, out);
  lua_settop(lua, 0);
  std::string_view reply = buffer.view();
  status.ok() ? push_reply(lua, reply, run.protocol) : push_command_error(lua, status.message());
  if (run.called_slow_command) interpreter.check_time(lua);
  return status.ok();
}

int call(lua_State* lua) { return call_command(lua) ? 1 : lua_error(lua); }

int pcall(lua_State* lua) {
  call_command(lua);
  return 1;
}

int acl_check_cmd(lua_State* lua) {
  const Result<Args> words = read_words(lua);
  if (!words.ok()) return raise(lua, words.message());
  const auto request = wire::Request::of(*words);
  if (request.command->id == wire::unknown_command_id) {
    return raise(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
  }
  if (!request.command->accepts(words->size())) {
    return raise(lua, "ERR Wrong number of args for redis.acl_check_cmd()");
  }
  lua_pushboolean(lua, !run_of(lua).client().permissions().check(request));
  return 1;
}

int setresp(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return raise(lua, "ERR RESP version must be 2 or 3.");
  run_of(lua).protocol = static_cast<wire::Protocol>(version);
  return 0;
}

int sha1hex(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR wrong number of arguments");
  push(lua, sha1_hex(text_at(lua, 1)));
  return 1;
}

int return_wrapped(lua_State* lua, const char* field, std::string_view text) {
  const bool valid = lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
  push(lua, valid ? text : "ERR wrong number or type of arguments");
  wrap_in_table(lua, valid ? field : "err");
  return 1;
}

std::string_view string_argument(lua_State* lua) {
  return lua_type(lua, 1) == LUA_TSTRING ? text_at(lua, 1) : "";
}

int status_reply(lua_State* lua) { return return_wrapped(lua, "ok", string_argument(lua)); }

int error_reply(lua_State* lua) {
  std::string_view text = string_argument(lua);
  text.remove_prefix(text.starts_with('-'));
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  const bool has_code = text.find(' ') != std::string_view::npos;
  return return_wrapped(lua, "err", fmt::format("{}{}", has_code ? "" : "ERR ", text));
}

int write_log(lua_State* lua) {
  using log::Level;
  constexpr std::array levels{Level::debug, Level::debug, Level::info, Level::warning};
  constexpr size_t longest = 1024;
  if (lua_gettop(lua) < 2) return raise(lua, "ERR redis.log() requires two arguments or more.");
  if (!lua_isnumber(lua, 1)) return raise(lua, "ERR First argument must be a number (log level).");
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level >= std::ssize(levels)) return raise(lua, "ERR Invalid debug level.");
  std::string line;
  for (int index = 2; index <= lua_gettop(lua) && line.size() <= longest; ++index) {
    if (index > 2) line += ' ';
    line += text_at(lua, index).substr(0, longest + 1);
  }
  log::write(levels.at(level), "script: " + log::quoted(line, longest));
  return 0;
}

int set_repl(lua_State* lua) {
  if (lua_gettop(lua) != 1) return raise(lua, "ERR redis.set_repl() requires two arguments.");
  if (const lua_Integer readers = lua_tointeger(lua, 1); (readers & ~3) == 0) {
    run_of(lua).send_effects_to(readers);
    return 0;
  }
  return raise(lua,
               "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

template <bool answer>
int always(lua_State* lua) {
  lua_pushboolean(lua, answer);
  return 1;
}

void add_numbers(lua_State* lua, std::initializer_list<std::pair<const char*, int64_t>> numbers) {
  for (const auto& [name, number] : numbers) {
    lua_pushinteger(lua, number);
    lua_setfield(lua, -2, name);
  }
}

void push_common_api(lua_State* lua) {
  int64_t version = 0;
  for (const auto part : wire::split(wire::redis_version, ".")) {
    version = version << 8 | wire::parse_integer(part).value_or(0);
  }
  push(lua, wire::redis_version);
  wrap_in_table(lua, "REDIS_VERSION");
  add_functions(lua, {{"log", write_log}});
  add_numbers(lua, {{"REDIS_VERSION_NUM", version},
                    {"LOG_DEBUG", 0},
                    {"LOG_VERBOSE", 1},
                    {"LOG_NOTICE", 2},
                    {"LOG_WARNING", 3}});
}

}  // namespace

void push_redis_api(lua_State* lua, ScriptKind kind) {
  push_common_api(lua);
  add_functions(lua, {{"call", call},
                      {"pcall", pcall},
                      {"acl_check_cmd", acl_check_cmd},
                      {"setresp", setresp},
                      {"sha1hex", sha1hex},
                      {"status_reply", status_reply},
                      {"error_reply", error_reply},
                      {"set_repl", set_repl}});
  add_numbers(
      lua,
      {{"REPL_NONE", 0}, {"REPL_AOF", 1}, {"REPL_SLAVE", 2}, {"REPL_REPLICA", 2}, {"REPL_ALL", 3}});
  if (kind == ScriptKind::eval) {
    // What Redis 7 answers too, outside of its debugger.
    add_functions(lua, {{"replicate_commands", always<true>},
                        {"breakpoint", always<false>},
                        {"debug", [](lua_State*) { return 0; }}});
  }
  freeze(lua);
}

void push_load_time_api(lua_State* lua) {
  push_common_api(lua);
  add_functions(lua, {{"register_function", register_function}});
  forbid_missing_fields(lua);
  freeze(lua);
}

}  // namespace seawall::backend::lua
