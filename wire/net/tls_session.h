#pragma once

#include <span>

#include "wire/buffer.h"
#include "wire/net/tls.h"

struct ssl_st;

namespace seawall::wire {

/// The cause of OpenSSL's latest failure on this thread.
std::string take_tls_error();

/// One TLS connection, without I/O: its owner fills `incoming` and empties `outgoing`.
class TlsSession {
 public:
  /// `host` is the one that a client has dialled. A client's first message is `outgoing` at once.
  TlsSession(const Tls::Context& context, const std::string& host);
  ~TlsSession();
  TlsSession(const TlsSession&) = delete;
  TlsSession& operator=(const TlsSession&) = delete;

  /// Also advances the handshake. Returns how many bytes it has; none means that it needs input.
  size_t decrypt(std::span<char> into);
  /// Once it is `established`.
  void encrypt(std::string_view bytes);
  void say_goodbye();
  /// Gives back the buffers that hold nothing.
  void trim();

  bool established() const { return established_; }
  /// Whether `decrypt` may have more without new input.
  bool has_input() const;
  /// The peer has said goodbye.
  bool ended() const { return ended_; }
  /// Empty until something has gone wrong, after which nothing works.
  const std::string& failure() const { return failure_; }

  Buffer incoming;
  Buffer outgoing;

 private:
  struct Transport;

  bool expect_name(const std::string& name, bool verify);
  void note_stop(int result);

  ssl_st* ssl_ = nullptr;
  size_t incoming_used_ = 0;
  bool established_ = false;
  bool ended_ = false;
  bool wants_input_ = true;
  std::string failure_;
};

}  // namespace seawall::wire
