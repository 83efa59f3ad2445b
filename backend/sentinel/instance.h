#pragma once

#include "backend/sentinel/world.h"

namespace seawall::backend::sentinel {

class Group;

/// A server that is watched for one group: it is kept connected, pinged and sent hellos.
///
/// It is down, in this sentinel's own view, once `down-after-milliseconds` have passed since the
/// first ping that has had no good answer, or since the connection was lost.
class Instance {
 public:
  Instance(Group& group, Address where);
  virtual ~Instance() = default;
  Instance(const Instance&) = delete;

  /// Does what is due, and tells the group when to call again.
  void watch();
  /// Drops its connections and their answers. The next `watch` connects again.
  virtual void hang_up();
  void send_hello_soon() { next_hello_ = -for_ever; }
  /// This sentinel has not run for so long, which says nothing against the server.
  void excuse(Millis pause);

  /// The server has answered on the present connection.
  bool is_connected() const { return connected_; }
  bool is_down() const { return down_since.has_value(); }
  bool is_usable() const { return connected_ && !is_down(); }
  size_t unanswered() const { return link_ ? link_->unanswered() : 0; }

  /// Its type and its name in events and replies.
  virtual std::string_view type() const = 0;
  virtual std::string name() const = 0;

  Address address;
  std::optional<Millis> down_since;
  std::optional<Millis> doubted_since;
  Millis last_reply;
  Millis last_good_reply;
  /// Since then it has answered without being down.
  Millis steady_since;

 protected:
  using Request = std::initializer_list<std::string_view>;

  /// Without a connection it does nothing.
  void ask(Request words, Link::Answer answer = {}) { ask(link_.get(), words, std::move(answer)); }
  void ask(Link* link, Request words, Link::Answer answer = {});
  /// A new connection that has logged in. `purpose` ends its name in CLIENT LIST.
  std::unique_ptr<Link> open(std::string_view purpose);

  /// The user and the password.
  virtual std::pair<std::string_view, std::string_view> login() const = 0;
  virtual std::string_view name_for(std::string_view command) const { return command; }
  virtual Millis ping_period() const;
  /// A connection has been opened; what this asks comes before the first ping.
  virtual void greet() {}
  /// What else is due while it is connected.
  virtual void follow_up() {}
  virtual void on_pong(const wire::Value& /*reply*/) {}
  /// It answers, and yet counts as down.
  virtual bool is_unfit() { return false; }

  Group& group_;

 private:
  void dial();
  void ping();
  void take_pong(const wire::Value& reply);
  void send_hello();
  void judge();
  Millis patience() const;

  std::unique_ptr<Link> link_;
  bool connected_ = false;
  bool pinging_ = false;
  Millis dialled_ = -for_ever;
  Millis next_dial_ = -for_ever;
  Millis pinged_ = -for_ever;
  Millis next_hello_ = -for_ever;
};

}  // namespace seawall::backend::sentinel
