#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "wire/net/event_loop.h"

namespace seawall::wire {

class PlainStream;
class Tls;
class TlsStream;

/// A connected TCP or Unix socket on one loop. At most one read and one wait are under way.
class Socket {
 public:
  enum class Read : uint8_t { data, end, interrupted, failed };

  /// Kept alive while a read or a wait is under way.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_read(Read result, size_t bytes) = 0;
    /// Also called after `interrupt` and on a failure, which the next `write` then reports.
    virtual void on_writable() = 0;
  };

  /// Takes over `descriptor`. With `tls`, all goes through that: the handshake advances while a
  /// read is under way, and `write` takes nothing until it is done. A client names the `host` that
  /// it has dialled.
  Socket(EventLoop& loop, int descriptor, const Tls* tls = nullptr, const std::string& host = {});
  ~Socket();

  void read(std::span<char> into, std::shared_ptr<Observer> observer);
  /// How many bytes were taken, which may be none; empty if the peer is gone. What was not taken
  /// must be offered first the next time.
  std::optional<size_t> write(std::string_view bytes);
  static constexpr size_t max_pieces = 64;
  std::optional<size_t> write(std::span<const std::string_view> pieces);
  void await_writable(std::shared_ptr<Observer> observer);
  /// Ends the read and the wait that are under way, and gives back the buffers of TLS.
  void interrupt();
  void close();

  int descriptor() const { return descriptor_; }
  /// Why TLS has failed; empty if it has not.
  std::string tls_failure() const;
  /// Whether `interrupt` has memory to give back.
  bool holds_buffers() const;

 private:
  /// It has one of these two.
  std::shared_ptr<PlainStream> plain_;
  std::shared_ptr<TlsStream> secure_;
  int descriptor_;
};

}  // namespace seawall::wire
