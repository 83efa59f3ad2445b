#pragma once

#include "backend/scripting/script.h"
#include "backend/scripting/watchdog.h"

namespace seawall::backend {

/// One run of a script, as the store sees it: what the script may call, and for how long it has
/// had the server to itself. It knows nothing of Lua.
class Run {
 public:
  Run(const Context& caller, const wire::Command& command, ScriptKind kind, const Script& script,
      Watchdog& watchdog);
  Run(const Run&) = delete;
  ~Run();

  /// Runs a command and writes its reply. An error is counted for INFO.
  Status call(Args words, Reply& out);
  /// Call often. Once the script is busy, this lets the thread serve its other clients. Returns
  /// the error that must end the script, or null.
  const char* check_time();

  /// As redis.set_repl takes them.
  void send_effects_to(uint8_t readers);

  wire::Client& client() const { return ctx_.client; }
  /// Whether the last command was not one of the quick ones.
  bool called_slow_command = false;
  /// In which commands answer the script.
  wire::Protocol protocol = wire::Protocol::resp2;

 private:
  Status admit(const wire::Request& request);

  /// A copy, which keeps SELECT within the script.
  Context ctx_;
  wire::Request request_;
  ScriptKind kind_;
  const Script& script_;
  Watchdog& watchdog_;
  /// In a cluster, that of its keys so far.
  std::optional<uint16_t> slot_;
  bool read_only_;
  bool short_of_memory_;
  bool busy_ = false;
  bool tracked_ = false;
  wire::Clock::time_point started_;
  wire::Clock::time_point next_poll_;
};

}  // namespace seawall::backend
