#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backend/commands/context.h"
#include "wire/net/event_loop.h"

namespace seawall::backend {

enum class ScriptKind : uint8_t { eval, function };

/// Lets other clients see and kill a script that is past busy-reply-threshold. The script's thread
/// holds the closed gate; `kill` and `sighting` are for any thread, outside of it.
class Watchdog {
 public:
  struct Sighting {
    ScriptKind kind;
    std::string name;
    std::vector<std::string> command;
    wire::Clock::time_point started;
  };

  /// The error that other clients get meanwhile.
  static const char* busy_error(ScriptKind kind);

  void begin() { fate_.store(Fate::killable, std::memory_order_relaxed); }
  /// A script that has written must run to its end. False if it was killed first.
  bool commit_to_writes();
  bool has_written() const { return fate_ == Fate::has_written; }
  bool was_killed() const { return fate_ == Fate::killed; }
  void declare_busy(Engine& engine, Sighting sighting);
  void end_busy(Engine& engine);

  Status kill(ScriptKind kind);
  std::optional<Sighting> sighting() const;

 private:
  enum class Fate : uint8_t { killable, has_written, killed };

  bool settle(Fate fate);

  std::atomic<Fate> fate_ = Fate::killable;
  mutable std::mutex mutex_;
  std::optional<Sighting> busy_;
};

}  // namespace seawall::backend
