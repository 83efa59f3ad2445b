#pragma once

#include "proxy/guard/guard.h"
#include "proxy/upstream/health.h"

namespace seawall::proxy {

/// The configuration that is in force, and its origins. A reload makes a new one.
struct Setup {
  Config config;
  Origins origins;
};

enum class Readiness : uint8_t { ready, warming, no_backend, draining };

inline std::string_view describe(Readiness readiness) {
  return std::array{"ready", "warming", "no backend", "draining"}[static_cast<size_t>(readiness)];
}

struct Reloads {
  uint64_t done = 0;
  uint64_t refused = 0;
  bool last_was_refused = false;
  /// The settings in the file that are not in force.
  std::vector<std::string> need_restart;
};

/// What the gateway tells of itself beyond its rules and origins. It holds no key and no secret.
struct Vitals {
  Duration uptime;
  size_t clients;
  size_t resident_bytes;
  BackendHealth backend;
  Reloads reloads;
  /// By user, the requests that its rate limit has delayed.
  std::map<std::string, uint64_t> delayed;
};

/// The running gateway, as the SEAWALL commands and the admin listener see it. Thread-safe.
class Console {
 public:
  virtual std::shared_ptr<const Setup> setup() const = 0;
  virtual const Guard& guard() const = 0;
  virtual Readiness readiness() const = 0;
  virtual Vitals vitals() const = 0;
  /// Reads the file again. `done` runs later, on another thread, and gets the settings that need a
  /// restart.
  virtual void reload(std::function<void(Result<std::vector<std::string>>)> done) = 0;

 protected:
  ~Console() = default;
};

}  // namespace seawall::proxy
