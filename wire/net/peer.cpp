#include "wire/net/peer.h"

namespace seawall::wire {

Peer::~Peer() {
  if (outbound_) outbound_->close();
}

Outbound& Peer::connection() {
  if (!outbound_) outbound_ = Outbound::open(loop_, destination_, *this);
  return *outbound_;
}

void Peer::ask(Args words, Answer answer) {
  connection().send(words);
  answers_.push_back(std::move(answer));
  if (answers_.size() == 1) watch();
}

void Peer::watch() {
  if (answers_.empty()) return timer_.cancel();
  timer_.after(timeout_, [this] { on_broken("it does not answer"); });
}

void Peer::on_reply(std::string_view reply) {
  std::optional<Value> value = parse_value(reply);
  if (!value) return on_broken("its reply is nested too deeply");
  if (value->kind == Kind::push || answers_.empty()) {
    if (const auto call = on_message) call(*value);
    return;
  }
  const Answer answer = std::move(answers_.front());
  answers_.pop_front();
  watch();
  answer(std::move(*value));
}

void Peer::on_broken(std::string_view reason) {
  const std::string cause(reason);
  refused_ = outbound_->refused();
  std::exchange(outbound_, nullptr)->close();
  timer_.cancel();
  const std::deque<Answer> answers = std::exchange(answers_, {});
  const std::weak_ptr<bool> alive = alive_;
  if (const auto call = on_lost) call();
  for (const Answer& answer : answers) {
    if (!alive.expired()) answer(Error(cause));
  }
}

}  // namespace seawall::wire
