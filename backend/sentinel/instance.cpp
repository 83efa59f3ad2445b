#include "backend/sentinel/instance.h"

#include "backend/sentinel/sentinel.h"

namespace seawall::backend::sentinel {
namespace {

constexpr size_t max_unanswered = 100;
/// A server that takes connections and drops them at once is not dialled more often than this.
constexpr Millis between_dials = 20;

bool is_good_pong(const wire::Value& reply) {
  return reply.is_error()
             ? reply.text.starts_with("LOADING") || reply.text.starts_with("MASTERDOWN")
             : reply.text == "PONG";
}

}  // namespace

Instance::Instance(Group& group, Address where)
    : address(std::move(where)),
      doubted_since(group.now()),
      last_reply(group.now()),
      last_good_reply(group.now()),
      steady_since(group.now()),
      group_(group) {}

void Instance::watch() {
  if (pinging_ && group_.due(pinged_ + patience())) hang_up();
  if (!link_ && group_.due(next_dial_)) dial();
  if (link_ && !pinging_ && group_.due(pinged_ + ping_period())) ping();
  if (connected_ && unanswered() < max_unanswered) {
    if (group_.due(next_hello_)) send_hello();
    follow_up();
  }
  judge();
}

Millis Instance::ping_period() const {
  return std::min(group_.timings().ping_period, group_.options.down_after);
}

/// A connection may die without a sign. One that has served for a while is replaced in time for
/// the server to answer on the next.
Millis Instance::patience() const {
  const bool is_old = pinged_ - dialled_ > group_.timings().min_link_reconnect_period;
  return std::max(group_.options.down_after / (is_old ? 2 : 1), group_.timings().ping_period);
}

void Instance::hang_up() {
  if (connected_) next_dial_ = dialled_ + between_dials;
  link_.reset();
  connected_ = pinging_ = false;
  if (!doubted_since) doubted_since = group_.now();
  group_.stir();
}

void Instance::excuse(Millis pause) {
  if (doubted_since && !is_down()) doubted_since = std::min(*doubted_since + pause, group_.now());
}

void Instance::dial() {
  if (auto found = group_.sentinel.locate(address.host, address.port)) address = std::move(*found);
  dialled_ = group_.now();
  next_dial_ =
      dialled_ + std::min(ping_period(), std::max(group_.options.down_after / 4, between_dials));
  link_ = open("cmd");
  link_->on_lost = [this] { hang_up(); };
  send_hello_soon();
  greet();
  ping();
}

std::unique_ptr<Link> Instance::open(std::string_view purpose) {
  std::unique_ptr<Link> link = group_.sentinel.world.connect(address);
  // A refusal is no reason to stop: the server may need no login, and the ping will tell.
  const auto [user, password] = login();
  if (!password.empty()) {
    user.empty() ? ask(link.get(), {"AUTH", password}) : ask(link.get(), {"AUTH", user, password});
  }
  ask(link.get(),
      {"CLIENT", "SETNAME", fmt::format("sentinel-{:.8}-{}", group_.sentinel.id, purpose)});
  return link;
}

void Instance::ask(Link* link, Request words, Link::Answer answer) {
  if (!link) return;
  std::vector<std::string_view> request(words);
  request[0] = name_for(request[0]);
  link->ask(
      request, answer ? std::move(answer) : [](const wire::Value& /*reply*/) {});
}

void Instance::ping() {
  pinging_ = true;
  pinged_ = group_.now();
  if (!doubted_since) doubted_since = pinged_;
  ask({"PING"}, [this](const wire::Value& reply) { take_pong(reply); });
  group_.wake_by(pinged_ + patience());
}

void Instance::take_pong(const wire::Value& reply) {
  pinging_ = false;
  last_reply = group_.now();
  if (reply.is_error() && reply.text.starts_with("NOAUTH")) {
    connected_ = false;
    return hang_up();
  }
  if (is_good_pong(reply)) {
    last_good_reply = last_reply;
    doubted_since.reset();
  }
  group_.wake_by(is_usable() ? pinged_ + ping_period() : last_reply);
  connected_ = true;
  on_pong(reply);
}

void Instance::send_hello() {
  next_hello_ = group_.now() + group_.timings().publish_period;
  group_.wake_by(next_hello_);
  ask({"PUBLISH", hello_channel, group_.hello(*link_)});
}

void Instance::judge() {
  const bool down =
      (doubted_since && group_.due(*doubted_since + group_.options.down_after)) || is_unfit();
  if (down == is_down() || group_.sentinel.is_tilted()) return;
  down_since = down ? std::optional(group_.now()) : std::nullopt;
  steady_since = group_.now();
  group_.warn(down ? "+sdown" : "-sdown", *this);
  group_.stir();
}

}  // namespace seawall::backend::sentinel
