#pragma once

#include <functional>
#include <optional>

#include "backend/cluster/view.h"
#include "wire/buffer.h"
#include "wire/net/dial.h"
#include "wire/net/socket.h"
#include "wire/relaxed.h"

namespace seawall::backend::cluster {

/// One connection of the bus, on one loop. Its owner must `close` it.
class BusLink final : public wire::Socket::Observer, public std::enable_shared_from_this<BusLink> {
 public:
  /// Is never called after `close`.
  class Listener {
   public:
    /// Nothing more is read until `link->read_on()`.
    virtual void on_messages(const std::shared_ptr<BusLink>& link) = 0;
    /// The link is closed.
    virtual void on_broken(LinkId id) = 0;

   protected:
    ~Listener() = default;
  };

  /// `peer` is for the log.
  BusLink(wire::EventLoop& loop, Listener& listener, LinkId id, std::string peer)
      : loop_(loop), listener_(&listener), id_(id), peer_(std::move(peer)) {}

  void dial(const Address& address, std::shared_ptr<const wire::Tls> tls);
  void adopt(int descriptor, const wire::Tls* tls, const std::string& host = {});
  void close();
  /// Closes it, logs why, and tells the listener.
  void break_off(std::string_view reason = {});

  LinkId id() const { return id_; }
  /// What has come in.
  const std::vector<Message>& messages() const { return messages_; }
  void read_on();
  /// The bytes leave with the other output of this turn of the loop.
  void send(std::string_view bytes);
  /// Any thread may ask these two.
  size_t unsent() const { return unsent_; }
  size_t output_capacity() const { return output_capacity_; }

 private:
  void on_read(wire::Socket::Read result, size_t bytes) override;
  void on_writable() override { flush(); }
  Status decode_input();
  void flush();

  wire::EventLoop& loop_;
  /// Null once closed.
  Listener* listener_;
  const LinkId id_;
  const std::string peer_;
  std::optional<wire::Dial> dial_;
  std::optional<wire::Socket> socket_;
  wire::Buffer input_;
  size_t decoded_ = 0;
  std::vector<Message> messages_;
  wire::Buffer output_;
  Relaxed<size_t> unsent_;
  Relaxed<size_t> output_capacity_;
  /// A flush is posted, or will follow the connection or the wait for room.
  bool flush_due_ = true;
};

}  // namespace seawall::backend::cluster
