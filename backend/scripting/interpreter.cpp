#include "backend/scripting/interpreter.h"

#include <cstdlib>

#include "backend/engine/worker.h"
#include "backend/scripting/conversion.h"
#include "backend/scripting/redis_api.h"
#include "backend/scripting/sandbox.h"
#include "wire/headroom.h"
#include "wire/random.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;

constexpr int instructions_between_checks = 1000;
constexpr size_t slow_allocation = 256 * 1024;
/// Once a script has a value this large, one instruction that only reads it takes long too.
constexpr size_t huge_allocation = size_t{16} << 20;
constexpr int instructions_among_huge_values = 20;
constexpr auto longest_load = 500ms;
constexpr size_t kept_scratch_bytes = 64 * 1024;
/// Lua collects only while it allocates, so a large script's garbage would stay until the next.
constexpr size_t tolerated_garbage = size_t{16} << 20;

/// What stays at the bottom of the stack, where it costs no look-up.
enum Slot : int {
  error_handler = 1,
  keys_name,
  argv_name,
  real_globals,
  /// The stand-in that scripts have as _G.
  globals,
  load_time_globals,
};

}  // namespace

Interpreter::Interpreter(ScriptKind kind) : kind_(kind), lua_(lua_newstate(allocate, this)) {
  lua::open_libraries(lua_);
  lua::push_redis_api(lua_, kind);
  lua_setglobal(lua_, "redis");

  lua_pushcfunction(lua_, note_place);
  lua::push(lua_, "KEYS");
  lua::push(lua_, "ARGV");
  lua_pushvalue(lua_, LUA_GLOBALSINDEX);
  lua::forbid_missing_fields(lua_);
  lua_pushvalue(lua_, real_globals);
  lua::freeze(lua_);
  lua_pushvalue(lua_, globals);
  lua_setglobal(lua_, "_G");
  lua::push_load_time_api(lua_);
  lua::wrap_in_table(lua_, "redis");
  lua::forbid_missing_fields(lua_);
  clean_up();
}

Interpreter::~Interpreter() { lua_close(lua_); }

Interpreter& Interpreter::of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Interpreter*>(self);
}

void* Interpreter::allocate(void* self, void* block, size_t old_size, size_t size) {
  auto& interpreter = *static_cast<Interpreter*>(self);
  if (size > old_size && interpreter.bytes_ + size - old_size > interpreter.limit_) return nullptr;
  if (size > old_size && interpreter.limit_ != SIZE_MAX &&
      !wire::has_headroom(size, wire::Claim::buffer)) {
    return nullptr;
  }
  // An instruction that makes this much takes long, so the clock is read after it.
  if (size > std::max(old_size, slow_allocation) && !interpreter.ended_by_ &&
      lua_gethookcount(interpreter.lua_) != instructions_among_huge_values) {
    lua_sethook(interpreter.lua_, on_hook, LUA_MASKCOUNT,
                size > huge_allocation ? instructions_among_huge_values : 1);
  }
  void* result = nullptr;
  if (size == 0) {
    std::free(block);
  } else {
    result = block ? std::realloc(block, size) : std::malloc(size);
    if (!result) return nullptr;
  }
  interpreter.bytes_ += size - old_size;
  return result;
}

Result<Reference> Interpreter::compile(std::string_view source, Author author) {
  const lua::StackMark mark(lua_);
  const char* const chunk_name = kind_ == ScriptKind::eval ? "@user_script" : "@user_function";
  // Only the parser's work is protected, so the name must exist before the limit applies.
  lua_pushstring(lua_, chunk_name);
  if (!source.starts_with(LUA_SIGNATURE[0])) limit_ = max_bytes;
  const int status = lua::load_text(lua_, source, chunk_name, author == Author::client);
  limit_ = SIZE_MAX;
  if (status != 0) return Error(lua::text_at(lua_, -1));
  return Reference(lua_);
}

Result<std::vector<Script>> Interpreter::register_functions(const Reference& body, Author author) {
  std::vector<Script> functions;
  registered = &functions;
  load_deadline_ =
      author == Author::client ? wire::Clock::now() + longest_load : wire::Clock::time_point::max();
  show_globals(load_time_globals);
  body.push();
  const std::string error = protected_call(0) ? "" : error_text();
  show_globals(real_globals);
  registered = nullptr;
  clean_up();
  if (!error.empty()) return Error(error);
  return functions;
}

void Interpreter::show_globals(int slot) {
  lua_getmetatable(lua_, globals);
  lua_pushvalue(lua_, slot);
  lua_setfield(lua_, -2, "__index");
  lua_pop(lua_, 1);
}

void Interpreter::run(Context& ctx, const Arguments& request, const Script& script,
                      size_t key_count, Watchdog& watchdog, Reply& out) try {
  const Args operands = request.all().subspan(3);
  Run run(ctx, request.command(), kind_, script, watchdog);
  script.body.push();
  if (kind_ == ScriptKind::eval) {
    // Its last run may have called setfenv.
    lua_pushvalue(lua_, globals);
    lua_setfenv(lua_, -2);
  }
  const auto pass = [this](Slot name, Args words) {
    if (kind_ == ScriptKind::function) return push_list(words);
    lua_pushvalue(lua_, name);
    push_list(words);
    lua_rawset(lua_, real_globals);
  };
  pass(keys_name, operands.first(key_count));
  pass(argv_name, operands.subspan(key_count));
  running = &run;
  const bool ok = protected_call(kind_ == ScriptKind::function ? 2 : 0);
  running = nullptr;

  const std::optional<lua::ScriptError> error = lua::error_on_top(lua_);
  if (ok && !error) {
    constexpr int64_t spare_values = 4'000'000;
    lua::write_reply(lua_, run.protocol, spare_values + bytes_ / 4, out);
  } else {
    std::string text = error_text();
    if (!ok && !place_.empty()) text += fmt::format(" script: {}, on {}.", script.name, place_);
    out.error(text);
    ++ctx.worker.commands[request.command().id].failed;
    if (!error || !error->counted) ctx.worker.count_error(text);
  }
  clean_up();
} catch (const std::bad_alloc&) {
  clean_up();
  throw;
}

void Interpreter::push_list(Args words) {
  lua_createtable(lua_, static_cast<int>(words.size()), 0);
  int index = 0;
  for (const std::string_view word : words) {
    lua::push(lua_, word);
    lua_rawseti(lua_, -2, ++index);
  }
}

bool Interpreter::protected_call(int arguments) {
  place_.clear();
  limit_ = max_bytes;
  const int status = lua_pcall(lua_, arguments, 1, error_handler);
  limit_ = SIZE_MAX;
  return status == 0 && !ended_by_;
}

int Interpreter::note_place(lua_State* lua) {
  lua_Debug frame;
  for (int level = 1; level <= 2 && lua_getstack(lua, level, &frame); ++level) {
    lua_getinfo(lua, "Sl", &frame);
    of(lua).place_ = fmt::format("{}:{}", frame.source, frame.currentline);
    if (std::string_view(frame.what) != "C") break;
  }
  return 1;
}

std::string Interpreter::error_text() {
  if (ended_by_) return ended_by_;
  if (const auto error = lua::error_on_top(lua_)) return std::string(error->message);
  if (lua_isstring(lua_, -1)) return fmt::format("ERR {}", lua::text_at(lua_, -1));
  if (lua_isboolean(lua_, -1)) return fmt::format("ERR {}", lua_toboolean(lua_, -1) != 0);
  return lua_isnil(lua_, -1) ? "ERR nil" : "ERR unknown error";
}

void Interpreter::clean_up() {
  lua_settop(lua_, load_time_globals);
  lua_pushvalue(lua_, globals);
  lua_replace(lua_, LUA_GLOBALSINDEX);
  random_state_.reset();
  ended_by_ = nullptr;
  if (lua_gethookcount(lua_) != instructions_between_checks) [[unlikely]]
    lua_sethook(lua_, on_hook, LUA_MASKCOUNT, instructions_between_checks);
  if (settings_changed) [[unlikely]] {
    lua::reset_settings(lua_);
    settings_changed = false;
  }
  if (scratch.reply.capacity() > kept_scratch_bytes) scratch.reply = wire::Buffer();
  if (bytes_ > collect_at_) collect_garbage();
}

void Interpreter::collect_garbage() {
  for (const Slot name : {keys_name, argv_name}) {
    lua_pushvalue(lua_, name);
    lua_pushnil(lua_);
    lua_rawset(lua_, real_globals);
  }
  // Each collection only halves the buffer in which Lua joins strings.
  for (size_t before = SIZE_MAX; before - bytes_ > tolerated_garbage;) {
    before = bytes_;
    lua_gc(lua_, LUA_GCCOLLECT, 0);
    before = std::max(before, bytes_);
  }
  collect_at_ = bytes_ + bytes_ / 2 + tolerated_garbage;
}

void Interpreter::on_hook(lua_State* lua, lua_Debug* /*event*/) {
  if (lua_gethookcount(lua) == 1)
    lua_sethook(lua, on_hook, LUA_MASKCOUNT, instructions_between_checks);
  of(lua).check_time(lua);
}

void Interpreter::check_time(lua_State* lua) {
  if (!ended_by_ && running) ended_by_ = running->check_time();
  if (registered && wire::Clock::now() > load_deadline_) ended_by_ = "ERR FUNCTION LOAD timeout";
  if (!ended_by_) return;
  // From now on every instruction fails, so pcall cannot keep the script alive.
  lua_sethook(lua, on_hook, LUA_MASKCOUNT, 1);
  lua::raise(lua, ended_by_);
}

// The generator is the one that Redis has, so a seed gives the same numbers.
void Interpreter::seed_random(int32_t seed) {
  random_state_ = {{0x330e, static_cast<uint16_t>(seed), static_cast<uint16_t>(seed >> 16)}};
}

double Interpreter::random_fraction() {
  const uint64_t bits = random_state_ ? nrand48(random_state_->data()) : random_bits();
  return static_cast<double>(bits % INT32_MAX) / INT32_MAX;
}

}  // namespace seawall::backend
