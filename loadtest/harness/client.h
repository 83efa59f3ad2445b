#pragma once

#include <chrono>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "loadtest/harness/socket.h"
#include "loadtest/harness/wait.h"
#include "wire/value.h"

namespace seawall::loadtest {

using Command = std::vector<std::string>;

/// `command` as a client sends it.
std::string encode(const Command& command);

/// A reply that compares with what one would write down:
///
///     reply == "OK"       a status, a string, a double or a big number
///     reply == "-ERR no"  an error, with its minus sign
///     reply == 3          an integer or a boolean
///     reply == nil
///     reply.str() == "[a, 1, nil, [b]]"    any reply; a map is "{key, value, ...}"
struct Reply : wire::Value {
  struct Nil {};

  std::string str() const;
  Reply operator[](size_t index) const { return {items.at(index)}; }

  bool operator==(const Reply& other) const = default;
  bool operator==(std::string_view expected) const;
  bool operator==(int64_t expected) const;
  bool operator==(Nil /*nil*/) const { return is_null(); }
};
inline constexpr Reply::Nil nil;
std::ostream& operator<<(std::ostream& out, const Reply& reply);

/// A blocking RESP2 and RESP3 client of a server on 127.0.0.1. It throws when the connection
/// breaks, or the server is silent for longer than `patience`.
class Client {
 public:
  explicit Client(uint16_t port, bool with_tls = false);

  Reply run(const Command& command);
  /// Writes all of `commands` before it reads their replies.
  std::vector<Reply> pipeline(const std::vector<Command>& commands);

  void send(const Command& command) { send_bytes(encode(command)); }
  void send_bytes(std::string_view bytes);
  /// Says that nothing more will be sent; replies can still be read.
  void half_close();

  /// The next reply or push.
  Reply read();
  /// The same, as it was on the wire.
  std::string read_bytes();
  /// All that comes until the server closes the connection.
  std::string read_to_end();
  /// Whether the server sends something, or closes the connection, within `limit`.
  bool hears_within(std::chrono::milliseconds limit);

  const Socket& socket() const { return socket_; }

 private:
  /// False once the server has closed the connection.
  bool receive();
  std::string_view unread() const { return std::string_view(input_).substr(consumed_); }

  Socket socket_;
  std::string input_;
  size_t consumed_ = 0;
};

}  // namespace seawall::loadtest
