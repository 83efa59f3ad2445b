#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "proxy/config/config.h"

struct event_base;
struct evhttp;

namespace seawall::proxy {

/// The admin listener: HTTP on a thread of its own, so that a probe never waits behind clients.
class AdminServer {
 public:
  /// `is_ready` is called on the admin thread.
  static Result<std::unique_ptr<AdminServer>> start(const Address& address,
                                                    std::function<bool()> is_ready);
  explicit AdminServer(std::function<bool()> is_ready);
  ~AdminServer();

 private:
  std::function<bool()> is_ready_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  std::thread thread_;
};

}  // namespace seawall::proxy
