#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

struct ssl_st;

namespace seawall::loadtest {

/// A TCP socket on 127.0.0.1.
class Socket {
 public:
  /// Not open if nothing listens on `port`.
  static Socket connect(uint16_t port);
  /// Port 0 takes any that is free.
  static Socket listen(uint16_t port);

  Socket() = default;
  Socket(Socket&& other) noexcept
      : fd_(std::exchange(other.fd_, -1)), tls_(std::move(other.tls_)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(tls_, other.tls_);
    return *this;
  }
  ~Socket();

  Socket accept() const;
  /// Shakes hands, trusting any server.
  void start_tls();
  /// As `send` and `recv`, through TLS if it has been started. They never wait.
  ssize_t send(std::string_view bytes) const;
  ssize_t receive(std::span<char> into) const;
  /// Whether `receive` has bytes that polling the descriptor would not tell of.
  bool has_buffered() const;
  bool is_open() const { return fd_ >= 0; }
  int fd() const { return fd_; }
  uint16_t port() const;

 private:
  explicit Socket(int fd);
  int fd_ = -1;
  std::shared_ptr<ssl_st> tls_;
};

/// A port for a server to listen on. For a minute the kernel hands it to nobody else.
uint16_t free_port();

}  // namespace seawall::loadtest
