#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace seawall::wire {
class Client;
}

namespace seawall::proxy {

/// Keeps the sockets of closed connections open until their peers have taken every reply.
///
/// The kernel answers a request to a closed socket with a reset, and drops what it has not sent. A
/// client that goes on sending would so lose the replies to requests that have run. Thread-safe.
class Lingering {
 public:
  ~Lingering();

  /// On the client's loop, before it closes.
  void hold(wire::Client& client);
  /// Gives the number of closed connections that must still be held.
  size_t release_delivered();

 private:
  std::mutex mutex_;
  /// A second descriptor for each socket.
  std::map<std::shared_ptr<wire::Client>, int> held_;
};

}  // namespace seawall::proxy
