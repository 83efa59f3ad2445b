#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "proxy/admin/connection_limits.h"
#include "proxy/console.h"

struct evhttp_request;

namespace seawall::wire {
class Users;
}

namespace seawall::proxy {

/// The admin listener: HTTP on a thread of its own, so that a probe never waits behind clients. It
/// only reads.
class AdminServer {
 public:
  static Result<std::unique_ptr<AdminServer>> start(const Address& address, const Console& console,
                                                    const wire::Users& users);
  AdminServer(const Console& console, const wire::Users& users, bool on_loopback);
  ~AdminServer();

 private:
  struct Response;
  Response respond(evhttp_request* request) const;

  const Console& console_;
  const wire::Users& users_;
  const bool on_loopback_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::optional<ConnectionLimits> limits_;
  std::thread thread_;
};

}  // namespace seawall::proxy
