#include "backend/scripting/watchdog.h"

#include "backend/engine/engine.h"
#include "wire/log.h"

namespace seawall::backend {

const char* Watchdog::busy_error(ScriptKind kind) {
  return kind == ScriptKind::eval ? "BUSY Redis is busy running a script. You can only call SCRIPT "
                                    "KILL or SHUTDOWN NOSAVE."
                                  : "BUSY Redis is busy running a script. You can only call "
                                    "FUNCTION KILL or SHUTDOWN NOSAVE.";
}

bool Watchdog::settle(Fate fate) {
  Fate seen = Fate::killable;
  return fate_.compare_exchange_strong(seen, fate) || seen == fate;
}

bool Watchdog::commit_to_writes() { return has_written() || settle(Fate::has_written); }

void Watchdog::declare_busy(Engine& engine, Sighting sighting) {
  log::warning("script {} is past busy-reply-threshold; other clients get BUSY until it ends",
               sighting.name);
  const char* const error = busy_error(sighting.kind);
  {
    const std::lock_guard lock(mutex_);
    busy_ = std::move(sighting);
  }
  engine.set_busy(error);
}

void Watchdog::end_busy(Engine& engine) {
  engine.set_busy(nullptr);
  const std::lock_guard lock(mutex_);
  busy_.reset();
}

Status Watchdog::kill(ScriptKind kind) {
  const std::lock_guard lock(mutex_);
  if (!busy_) return Error("NOTBUSY No scripts in execution right now.");
  if (busy_->kind != kind && !has_written()) return Error(busy_error(busy_->kind));
  if (settle(Fate::killed)) return {};
  return Error(
      "UNKILLABLE Sorry the script already executed write commands against the dataset. You can "
      "either wait the script termination or kill the server in a hard way using the SHUTDOWN "
      "NOSAVE command.");
}

std::optional<Watchdog::Sighting> Watchdog::sighting() const {
  const std::lock_guard lock(mutex_);
  return busy_;
}

}  // namespace seawall::backend
