#include "wire/session/server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <future>

#include "wire/headroom.h"
#include "wire/process.h"
#include "wire/session/connection.h"
#include "wire/session/lane.h"

namespace seawall::wire {
namespace {

using namespace std::chrono_literals;

constexpr size_t bytes_a_connection = 16 * 1024;
constexpr std::string_view too_many_clients = "-ERR max number of clients reached\r\n";
constexpr std::string_view no_memory = "-OOM the process is too near the cap on its memory\r\n";
constexpr std::string_view protected_mode =
    "-DENIED Seawall is in protected mode: the default user has no password, so only clients on "
    "this machine are served. Set a password (requirepass), or turn protected-mode off if the "
    "network is trusted.\r\n";

void keep_alive(int descriptor, int seconds) {
  const auto set = [descriptor](int level, int option, int value) {
    ::setsockopt(descriptor, level, option, &value, sizeof value);
  };
  constexpr int probes = 3;
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(1, seconds / probes));
  set(IPPROTO_TCP, TCP_KEEPCNT, probes);
}

/// A copy, since a visit may close the connection.
std::vector<Connection*> copy_of(const std::unordered_set<Connection*>& connections) {
  return {connections.begin(), connections.end()};
}

void run_and_wait(EventLoop& loop, const std::function<void()>& task) {
  std::promise<void> done;
  loop.post([&] {
    task();
    done.set_value();
  });
  done.get_future().wait();
}

}  // namespace

Server::Server(size_t threads) : lanes_(threads > 0 ? threads : usable_cores()) {
  for (size_t index = 0; index < lanes_.size(); ++index)
    lanes_[index] = std::make_unique<Lane>(index);
  evictor_.emplace(loop(0));
}

Server::~Server() { stop(); }

EventLoop& Server::loop(size_t index) const { return lanes_[index]->loop; }

size_t Server::connected() const {
  size_t clients = 0;
  for (const auto& lane : lanes_) clients += lane->load;
  return clients;
}

Traffic Server::traffic() const {
  Traffic traffic{accepted_ - at_reset_.connections, refused_ - at_reset_.refused,
                  evicted_ - at_reset_.evicted, -at_reset_.bytes_in, -at_reset_.bytes_out};
  for (const auto& lane : lanes_) {
    traffic.bytes_in += lane->bytes_in;
    traffic.bytes_out += lane->bytes_out;
  }
  return traffic;
}

void Server::reset_traffic() {
  at_reset_ = {};
  at_reset_ = traffic();
}

Listener::Accept Server::acceptor(bool with_tls) {
  return [this, with_tls](int descriptor, Endpoints endpoints) {
    endpoints.is_tls = with_tls;
    accept(descriptor, std::move(endpoints));
  };
}

Status Server::listen(const std::string& host, uint16_t port, bool with_tls) {
  EventLoop& home = EventLoop::current() ? *EventLoop::current() : loop(0);
  auto listener =
      TRY(Listener::on_tcp(home, host, port, settings_.tcp_backlog, acceptor(with_tls)));
  (with_tls ? tls_port_ : port_) = listener->port();
  add(std::move(listener));
  return {};
}

Status Server::listen_unix(const std::string& path, unsigned mode) {
  add(TRY(Listener::on_unix(loop(0), path, mode, settings_.tcp_backlog, acceptor(false))));
  return {};
}

void Server::add(std::unique_ptr<Listener> listener) {
  const std::lock_guard lock(listeners_mutex_);
  listeners_.push_back(std::move(listener));
}

void Server::stop_listeners(bool unix_too) {
  const std::lock_guard lock(listeners_mutex_);
  for (auto& listener : listeners_) {
    if (listener->port() == 0 && !unix_too) continue;
    listener->stop();
    EventLoop& home = listener->loop();
    home.post([doomed = listener.release()] { delete doomed; });
  }
  std::erase(listeners_, nullptr);
  port_ = 0;
  tls_port_ = 0;
}

void Server::evict_clients() {
  const size_t limit = settings_.max_client_memory;
  if (limit == 0) return;
  std::vector<std::pair<size_t, std::shared_ptr<Client>>> by_size;
  size_t total = 0;
  for (auto& client : clients_.all()) {
    const size_t size = client->activity.input_bytes + client->activity.output_bytes;
    total += size;
    if (!client->activity.never_evicted) by_size.emplace_back(size, std::move(client));
  }
  std::sort(by_size.begin(), by_size.end());
  for (; total > limit && !by_size.empty() && by_size.back().first > 0; by_size.pop_back()) {
    by_size.back().second->kill("its buffers are the largest, and all are past maxmemory-clients");
    total -= by_size.back().first;
    ++evicted_;
  }
}

void Server::accept(int descriptor, Endpoints endpoints) {
  const bool exposed =
      !endpoints.is_local && settings_.protected_mode && users_.default_user()->is_open();
  const std::string_view refusal = exposed                                ? protected_mode
                                   : connected() >= settings_.max_clients ? too_many_clients
                                   : has_headroom(bytes_a_connection, Claim::buffer) ? ""
                                                                                     : no_memory;
  if (!refusal.empty()) {
    if (!endpoints.is_tls)
      ::send(descriptor, refusal.data(), refusal.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    ::close(descriptor);
    ++refused_;
    return;
  }
  ++accepted_;
  if (!endpoints.is_unix && settings_.keepalive_seconds > 0) {
    keep_alive(descriptor, settings_.keepalive_seconds);
  }
  Lane& lane = **std::min_element(lanes_.begin(), lanes_.end(),
                                  [](auto& one, auto& other) { return one->load < other->load; });
  ++lane.load;
  lane.loop.post([this, &lane, descriptor, endpoints = std::move(endpoints)] {
    std::make_shared<Connection>(*this, lane, descriptor, endpoints)->start();
  });
}

void Server::start(Service& service) {
  service_ = &service;
  evictor_->every(100ms, [this] { evict_clients(); });
  for (const auto& owned : lanes_) {
    Lane& lane = *owned;
    lane.sweeper.every(1s, [&lane] {
      for (Connection* connection : copy_of(lane.connections)) connection->sweep();
    });
    lane.thread = std::thread([&lane] {
      prepare_loop_thread(lane.loop.index());
      lane.loop.run();
    });
  }
}

void Server::stop() {
  if (!lanes_.front()->thread.joinable()) return;
  stopping_ = true;
  stop_listeners(true);
  for (const auto& lane : lanes_) {
    run_and_wait(lane->loop, [&lane] {
      for (Connection* connection : copy_of(lane->connections)) connection->close({});
    });
  }
  for (const auto& lane : lanes_) {
    // Behind what closing has posted, so that the service hears of every client.
    lane->loop.post([&lane] { lane->loop.stop(); });
    lane->thread.join();
  }
}

}  // namespace seawall::wire
