#pragma once

#include <cstdint>
#include <utility>

namespace seawall::loadtest {

/// A blocking TCP socket on 127.0.0.1.
class Socket {
 public:
  /// Not open if nothing listens on `port`.
  static Socket connect(uint16_t port);
  /// Port 0 takes any that is free.
  static Socket listen(uint16_t port);

  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  Socket accept() const;
  bool is_open() const { return fd_ >= 0; }
  int fd() const { return fd_; }
  uint16_t port() const;

 private:
  explicit Socket(int fd);
  int fd_ = -1;
};

/// A port for a server to listen on. For a minute the kernel hands it to nobody else.
uint16_t free_port();

}  // namespace seawall::loadtest
