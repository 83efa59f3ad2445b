#include "loadtest/harness/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

}  // namespace

Socket::Socket(int fd) : fd_(fd) {
  if (fd < 0) throw system_failure("cannot open a socket");
  const int on = 1;
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

Socket::~Socket() {
  if (is_open()) close(fd_);
}

Socket Socket::connect(uint16_t port) {
  Socket socket(new_socket());
  const sockaddr_in address = loopback(port);
  if (::connect(socket.fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return socket;
}

Socket Socket::listen(uint16_t port) {
  Socket socket(new_socket());
  const sockaddr_in address = loopback(port);
  if (bind(socket.fd_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.fd_, SOMAXCONN) != 0) {
    throw system_failure(fmt::format("cannot listen on port {}", port));
  }
  return socket;
}

Socket Socket::accept() const { return Socket(accept4(fd_, nullptr, nullptr, SOCK_CLOEXEC)); }

uint16_t Socket::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(fd_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

uint16_t free_port() {
  // The accepted end closes first and so stays in TIME_WAIT. That keeps the port from being picked
  // at random, yet a server that sets SO_REUSEADDR, as all do, can bind it.
  const Socket listener = Socket::listen(0);
  const Socket caller = Socket::connect(listener.port());
  return listener.accept().port();
}

}  // namespace seawall::loadtest
