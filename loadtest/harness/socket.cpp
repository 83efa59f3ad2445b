#include "loadtest/harness/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "loadtest/harness/failure.h"

namespace seawall::loadtest {
namespace {

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

/// What a system call would have returned in the place of a call of OpenSSL.
ssize_t as_system_call(SSL* tls, int result) {
  if (result > 0) return result;
  const int cause = SSL_get_error(tls, result);
  ERR_clear_error();
  if (cause == SSL_ERROR_ZERO_RETURN) return 0;
  errno = cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
  return -1;
}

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

void Socket::start_tls() {
  static SSL_CTX* const context = SSL_CTX_new(TLS_client_method());
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  tls_.reset(SSL_new(context), SSL_free);
  SSL_set_mode(tls_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_set_fd(tls_.get(), fd_);
  if (SSL_connect(tls_.get()) != 1) throw failure("the TLS handshake has failed");
  fcntl(fd_, F_SETFL, O_NONBLOCK);
}

ssize_t Socket::send(std::string_view bytes) const {
  if (!tls_) return ::send(fd_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  return as_system_call(tls_.get(), SSL_write(tls_.get(), bytes.data(), bytes.size()));
}

ssize_t Socket::receive(std::span<char> into) const {
  if (!tls_) return recv(fd_, into.data(), into.size(), MSG_DONTWAIT);
  return as_system_call(tls_.get(), SSL_read(tls_.get(), into.data(), into.size()));
}

bool Socket::has_buffered() const { return tls_ && SSL_pending(tls_.get()) > 0; }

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
