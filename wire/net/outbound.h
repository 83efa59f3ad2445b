#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wire/commands/command.h"
#include "wire/net/dial.h"
#include "wire/net/socket.h"
#include "wire/reply.h"
#include "wire/value.h"

namespace seawall::wire {

/// A server to connect to, and the state that the connection is put in before it is used.
struct Destination {
  std::string host;
  uint16_t port = 0;
  /// Without a password there is no login.
  std::string username;
  std::string password;
  Protocol protocol = Protocol::resp2;
  uint32_t db = 0;
  /// Null for a plain connection.
  std::shared_ptr<const Tls> tls;
};

/// A connection to a RESP server: connects, logs in, pipelines requests and frames the replies.
///
/// Requests may be sent at once; none leaves before the login has succeeded. All that are sent in
/// one turn of the loop leave in one write. It has no timeouts and never reconnects. It belongs to
/// one loop, and its owner must `close` it, which any of the listener's calls may do.
class Outbound final : public Socket::Observer, public std::enable_shared_from_this<Outbound> {
 public:
  /// Is never called from within a call to the Outbound, nor after `close`.
  class Listener {
   public:
    /// One whole reply or push.
    virtual void on_reply(std::string_view reply) = 0;
    /// After `read_raw(true)`: all unread input. Returns how much of it is used. It is called again
    /// while it uses some and more is left.
    virtual size_t on_bytes(std::string_view bytes) { return bytes.size(); }
    /// Whether the unsent requests should wait for more of them, or for the next reply.
    virtual bool gathers_requests() { return false; }
    /// The connection is closed. If the server refused the login, `reason` is its error.
    virtual void on_broken(std::string_view reason) = 0;

   protected:
    ~Listener() = default;
  };

  static std::shared_ptr<Outbound> open(EventLoop& loop, const Destination& destination,
                                        Listener& listener);
  Outbound(EventLoop& loop, Listener& listener) : loop_(loop), listener_(&listener) {}

  /// `bytes` are RESP already.
  void send_bytes(std::string_view bytes) {
    output_.append(bytes);
    if (!flush_due_) flush_soon();
  }
  void send(Args words);
  void send(std::initializer_list<std::string_view> words) { send(Args(words)); }
  /// From within `on_reply`: whether the reply is a null or has one.
  bool reply_has_null() const { return framer_.had_null(); }
  /// From within `on_reply`: keeps the reply's bytes where they are, for as long as the result is
  /// held. Null if copying them is cheaper.
  std::shared_ptr<const char> lend(std::string_view reply);
  /// Whether input goes to `on_bytes` instead of `on_reply`, from the next unread byte on.
  void read_raw(bool raw) { raw_ = raw; }
  /// While paused, nothing is handed to the listener, and TCP slows the server down.
  void pause(bool paused);
  void close();

  /// Connected and logged in.
  bool ready() const { return ready_; }
  /// The server has answered the login with an error.
  bool refused() const { return refused_; }
  /// How many bytes of requests the kernel has taken, and how many still wait for it.
  uint64_t written() const { return written_; }
  size_t unsent() const { return output_.size() - output_start_; }
  uint64_t received() const { return received_; }

 private:
  void on_read(Socket::Read result, size_t bytes) override;
  void on_writable() override;

  void greet(const Destination& destination);
  void connected(Result<int> descriptor, const Tls* tls, const std::string& host);
  void send_greeting();
  void take_greeting(std::string_view reply);
  void deliver();
  void leave_lent_input();
  void read_more();
  void flush_soon();
  void flush();
  void lose(std::string_view reason);
  void break_off(std::string_view reason);

  EventLoop& loop_;
  /// Null once closed.
  Listener* listener_;
  std::optional<Dial> dial_;
  std::optional<Socket> socket_;
  Buffer greeting_;
  size_t greetings_owed_ = 0;
  Buffer output_;
  size_t output_start_ = 0;
  Buffer input_;
  size_t input_start_ = 0;
  /// Takes over `input_` once the reply that was lent from it has been handled.
  std::shared_ptr<Buffer> lent_;
  size_t last_lent_size_ = 0;
  size_t read_size_ = 4096;
  ReplyFramer framer_;
  uint64_t written_ = 0;
  uint64_t received_ = 0;
  bool ready_ = false;
  bool refused_ = false;
  /// A flush is posted, or will follow the login or the wait for room.
  bool flush_due_ = true;
  bool reading_ = false;
  bool raw_ = false;
  bool paused_ = false;
};

}  // namespace seawall::wire
