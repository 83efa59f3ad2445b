#include "backend/sentinel/fellow.h"

#include "backend/sentinel/sentinel.h"
#include "wire/numbers.h"

namespace seawall::backend::sentinel {

std::pair<std::string_view, std::string_view> Fellow::login() const {
  const Sentinel& sentinel = group_.sentinel;
  if (sentinel.options.password.empty()) return {"", sentinel.own_password};
  return {sentinel.options.user, sentinel.options.password};
}

/// Addresses are reused. Whoever has taken this one must not be counted a second time.
void Fellow::greet() {
  ask({"SENTINEL", "MYID"}, [this](const wire::Value& reply) {
    if (!reply.is_error() && reply.text != id) hang_up();
  });
}

void Fellow::hang_up() {
  Instance::hang_up();
  awaits_answer_ = false;
  asked_epoch_ = answered_epoch_;
}

void Fellow::poll(Millis interval) {
  if (is_connected() && !awaits_answer_ && group_.due(asked_ + interval)) {
    ask_about_primary(group_.sentinel.current_epoch(), false);
  }
}

void Fellow::canvass(int64_t epoch) {
  if (is_connected() && std::exchange(asked_epoch_, epoch) != epoch) ask_about_primary(epoch, true);
}

void Fellow::ask_about_primary(int64_t epoch, bool for_vote) {
  asked_ = group_.now();
  awaits_answer_ = true;
  const Address& primary = group_.primary().address;
  ask({"SENTINEL", "is-master-down-by-addr", group_.sentinel.shown(primary),
       std::to_string(primary.port), std::to_string(epoch),
       for_vote ? std::string_view(group_.sentinel.id) : "*"},
      [this, epoch, for_vote, topic = topic_](const wire::Value& reply) {
        awaits_answer_ = false;
        group_.stir();
        if (topic != topic_) return;
        if (for_vote) answered_epoch_ = epoch;
        if (reply.items.size() != 3) return;
        found_down_ = reply.items[0].integer == 1 ? group_.now() : -for_ever;
        const auto voted = parse_epoch(wire::NumberText(reply.items[2].integer));
        if (voted && is_id(reply.items[1].text)) vote = {reply.items[1].text, *voted};
      });
}

bool Fellow::finds_primary_down() const {
  return !group_.due(found_down_ + 5 * group_.timings().ask_period);
}

void Fellow::forget_opinion() {
  ++topic_;
  asked_ = found_down_ = -for_ever;
}

}  // namespace seawall::backend::sentinel
