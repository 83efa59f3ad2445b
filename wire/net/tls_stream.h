#pragma once

#include "wire/net/socket.h"
#include "wire/net/tls_session.h"

namespace seawall::wire {

/// What a Socket does when it has TLS: the same calls, over a plain socket of its own.
///
/// It costs no more system calls than that one does. The last byte of a write counts as taken only
/// once the kernel has all of its record. So a caller that has nothing left to send may close, and
/// a request that was not taken whole cannot have been run.
class TlsStream final : public Socket::Observer, public std::enable_shared_from_this<TlsStream> {
 public:
  TlsStream(EventLoop& loop, int descriptor, const Tls& tls, const std::string& host);

  void read(std::span<char> into, std::shared_ptr<Observer> observer);
  std::optional<size_t> write(std::span<const std::string_view> pieces);
  void await_writable(std::shared_ptr<Observer> observer);
  void interrupt();
  void close();

  const std::string& failure() const { return session_.failure(); }
  bool holds_buffers() const { return holds_buffers_; }

 private:
  void on_read(Socket::Read result, size_t bytes) override;
  void on_writable() override;
  void read_more();
  void deliver();
  void finish_read(Socket::Read result, size_t bytes);
  /// Whether the peer is still there.
  bool flush();

  EventLoop& loop_;
  Socket socket_;
  TlsSession session_;
  Timer handshake_deadline_{loop_};
  std::span<char> into_;
  std::shared_ptr<Observer> reader_;
  std::shared_ptr<Observer> writer_;
  /// The first byte that the next write offers is in `session_.outgoing` already.
  bool owes_a_byte_ = false;
  bool holds_buffers_ = false;
  /// The read that is under way puts its encrypted bytes in `into_`.
  bool borrows_room_ = false;
  bool closed_ = false;
};

}  // namespace seawall::wire
