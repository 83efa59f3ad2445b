#pragma once

#include <memory>
#include <vector>

#include "backend/scripting/run.h"
#include "wire/numbers.h"

struct lua_Debug;

namespace seawall::backend {

/// A sandboxed Lua state. Scripts run alone, so only one thread at a time is ever here.
///
/// Script code runs only inside `protected_call`, under the memory limit and the hook. Everything
/// else uses raw accesses, which raise no errors and call no metamethods.
class Interpreter {
 public:
  static constexpr size_t max_bytes = size_t{1} << 30;

  explicit Interpreter(ScriptKind kind);
  Interpreter(const Interpreter&) = delete;
  ~Interpreter();

  /// The error is Lua's own text.
  Result<Reference> compile(std::string_view source, Author author);
  /// Runs a library's body, which sees nothing but the means to register functions.
  Result<std::vector<Script>> register_functions(const Reference& body, Author author);
  /// Runs a script for `ctx`'s request, and writes its reply or its error.
  void run(Context& ctx, const Arguments& request, const Script& script, size_t key_count,
           Watchdog& watchdog, Reply& out);

  size_t bytes() const { return bytes_; }
  void collect_garbage();

  // The rest is for the functions that Lua calls.
  static Interpreter& of(lua_State* lua);
  lua_State* state() const { return lua_; }
  /// Raises an error if the script must end.
  void check_time(lua_State* lua);
  bool was_ended() const { return ended_by_ != nullptr; }
  /// In [0, 1). A seed lasts until its script ends.
  double random_fraction();
  void seed_random(int32_t seed);

  /// One of these two is set while script code runs.
  Run* running = nullptr;
  std::vector<Script>* registered = nullptr;
  bool settings_changed = false;
  bool json_fills_any_gap = false;
  /// Kept between calls of commands, to spare them allocations.
  struct {
    std::vector<std::string_view> words;
    std::vector<wire::NumberText> numbers;
    wire::Buffer reply;
  } scratch;

 private:
  static void* allocate(void* self, void* block, size_t old_size, size_t size);
  static int note_place(lua_State* lua);
  static void on_hook(lua_State* lua, lua_Debug* event);

  void push_list(Args words);
  void show_globals(int slot);
  /// Leaves the result or the error on the stack.
  bool protected_call(int arguments);
  std::string error_text();
  void clean_up();

  ScriptKind kind_;
  size_t bytes_ = 0;
  size_t limit_ = SIZE_MAX;
  size_t collect_at_ = 0;
  const char* ended_by_ = nullptr;
  wire::Clock::time_point load_deadline_;
  /// The source and line of the last error.
  std::string place_;
  std::optional<std::array<uint16_t, 3>> random_state_;
  lua_State* lua_;
};

}  // namespace seawall::backend
