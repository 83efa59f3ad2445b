#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "wire/acl/users.h"
#include "wire/net/listener.h"
#include "wire/net/tls.h"
#include "wire/session/client_list.h"
#include "wire/session/service.h"
#include "wire/session/settings.h"

namespace seawall::wire {

struct Traffic {
  uint64_t connections = 0;
  uint64_t refused = 0;
  uint64_t evicted = 0;
  uint64_t bytes_in = 0;
  uint64_t bytes_out = 0;
};

/// The connection layer of a program: its event loops, listeners, clients and users.
///
/// Make the server, then the service on its loops; listen; `start`; and `stop` before the service
/// is destroyed.
class Server {
 public:
  /// 0 means one thread for each core that the process may use.
  explicit Server(size_t threads);
  ~Server();

  size_t threads() const { return lanes_.size(); }
  EventLoop& loop(size_t index) const;
  Service& service() const { return *service_; }
  Settings& settings() { return settings_; }
  Users& users() { return users_; }
  ClientList& clients() { return clients_; }
  size_t connected() const;
  /// Since the last reset. Callers of these two take turns.
  Traffic traffic() const;
  void reset_traffic();

  /// Before `start`, or from one loop at a time. Port 0 picks a free one, which `port` then tells.
  Status listen(const std::string& host, uint16_t port, bool with_tls = false);
  Status listen_unix(const std::string& path, unsigned mode);
  void stop_listeners(bool unix_too);
  uint16_t port() const { return port_; }
  uint16_t tls_port() const { return tls_port_; }
  /// What its TLS listeners show, and what the program shows to the servers that it connects to.
  const std::shared_ptr<Tls> accepting_tls = std::make_shared<Tls>();
  const std::shared_ptr<Tls> dialing_tls = std::make_shared<Tls>();

  void start(Service& service);
  /// Closes the listeners and every client, and waits for the threads to end.
  void stop();
  /// Work that could go on for ever, such as a script, ends when it sees this.
  bool stopping() const { return stopping_; }

 private:
  friend class Connection;
  class Lane;

  Listener::Accept acceptor(bool with_tls);
  void add(std::unique_ptr<Listener> listener);
  void evict_clients();
  void accept(int descriptor, Endpoints endpoints);

  Settings settings_;
  Users users_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::optional<Timer> evictor_;
  ClientList clients_;
  std::mutex listeners_mutex_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  Service* service_ = nullptr;
  Relaxed<uint16_t> port_;
  Relaxed<uint16_t> tls_port_;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint64_t> accepted_ = 0;
  std::atomic<uint64_t> refused_ = 0;
  Relaxed<uint64_t> evicted_;
  Traffic at_reset_;
};

}  // namespace seawall::wire
