#pragma once

#include <functional>
#include <string>

#include "wire/net/event_loop.h"
#include "wire/result.h"

namespace seawall::wire {

/// A host that starts with this is the path of a Unix socket, and has no port.
inline constexpr std::string_view unix_prefix = "unix:";

/// Resolves a name and connects to it without blocking the loop. Destroying it gives up.
class Dial {
 public:
  /// `done` gets the socket's descriptor, later and on `loop`. It may destroy the Dial.
  Dial(EventLoop& loop, const std::string& host, uint16_t port,
       std::function<void(Result<int>)> done);
  ~Dial();
  Dial(const Dial&) = delete;
  Dial& operator=(const Dial&) = delete;

 private:
  struct Attempt;
  std::shared_ptr<Attempt> attempt_;
};

}  // namespace seawall::wire
