#pragma once

#include <deque>

#include "wire/net/outbound.h"

namespace seawall::wire {

/// Asks one server questions, off the hit path. It connects when it is asked and has no connection,
/// and drops the connection when the server is silent for `timeout` while an answer is owed.
/// Any callback may destroy it; after that, none is called.
class Peer final : private Outbound::Listener {
 public:
  /// An error reply is a Value. An Error means that the connection failed.
  using Answer = std::function<void(Result<Value>)>;

  Peer(EventLoop& loop, Destination destination, Clock::duration timeout)
      : loop_(loop), destination_(std::move(destination)), timeout_(timeout), timer_(loop) {}
  ~Peer();

  /// `answer` is called later, never within this call, and in the order of the questions.
  void ask(Args words, Answer answer);
  void ask(std::initializer_list<std::string_view> words, Answer answer) {
    ask(Args(words), std::move(answer));
  }
  /// For a command whose only replies are pushes.
  void tell(std::initializer_list<std::string_view> words) { connection().send(words); }
  size_t unanswered() const { return answers_.size(); }
  bool connected() const { return outbound_ && outbound_->ready(); }
  /// The last connection ended because the server refused its login or its database. The Error of
  /// each answer is then the server's.
  bool refused() const { return refused_; }
  const Destination& destination() const { return destination_; }

  /// Takes RESP3 pushes, and whatever else comes while no answer is owed.
  std::function<void(const Value&)> on_message;
  /// Comes before the answers that fail with the connection.
  std::function<void()> on_lost;

 private:
  void on_reply(std::string_view reply) override;
  void on_broken(std::string_view reason) override;
  Outbound& connection();
  void watch();

  EventLoop& loop_;
  Destination destination_;
  Clock::duration timeout_;
  Timer timer_;
  std::shared_ptr<Outbound> outbound_;
  std::deque<Answer> answers_;
  bool refused_ = false;
  /// Lets a run of callbacks see that one of them has destroyed the Peer.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace seawall::wire
