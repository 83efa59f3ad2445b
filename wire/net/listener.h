#pragma once

#include <functional>
#include <memory>
#include <string>

#include "wire/net/event_loop.h"
#include "wire/result.h"

namespace seawall::wire {

/// Both ends of a connection, as "127.0.0.1:6379", "[::1]:6379" or "/run/node.sock:0".
struct Endpoints {
  std::string remote;
  std::string local;
  /// The peer is on loopback or on a Unix socket.
  bool is_local = true;
  bool is_unix = false;
  bool is_tls = false;
};

/// Accepts connections on one address until it is destroyed.
class Listener {
 public:
  using Accept = std::function<void(int descriptor, Endpoints endpoints)>;

  /// Port 0 picks a free one.
  static Result<std::unique_ptr<Listener>> on_tcp(EventLoop& loop, const std::string& host,
                                                  uint16_t port, int backlog, Accept accept);
  /// A `mode` of 0 leaves the file's permissions to the umask.
  static Result<std::unique_ptr<Listener>> on_unix(EventLoop& loop, const std::string& path,
                                                   unsigned mode, int backlog, Accept accept);
  virtual ~Listener() = default;

  /// 0 for a Unix socket.
  virtual uint16_t port() const = 0;
  /// From any thread: frees the address at once. Destroy the listener on its own loop afterwards.
  virtual void stop() = 0;
  virtual EventLoop& loop() const = 0;
};

}  // namespace seawall::wire
