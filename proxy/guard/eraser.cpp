#include "proxy/guard/eraser.h"

#include <algorithm>

namespace seawall::proxy {
namespace {

using namespace std::chrono_literals;

constexpr size_t batch_size = 500;
constexpr size_t bookkeeping_an_order = 128;
constexpr Duration retry_after = 100ms;
/// A gradual sweep deletes 2,000 keys a second.
constexpr Duration pause_a_key = 500us;

Status outcome_of(std::span<const wire::Value> replies) {
  for (const wire::Value& reply : replies) {
    if (reply.is_error()) return Error(reply.text);
  }
  return {};
}

}  // namespace

Eraser::Eraser(const RuleConfig& config, Cache& cache, Executor& home, KeyMarks& marks, Hooks hooks)
    : config_(config),
      cache_(cache),
      home_(home),
      marks_(marks),
      hooks_(std::move(hooks)),
      trouble_(config.match.text(), "deleting") {}

void Eraser::erase(std::string_view key, Reason reason, Duration delay) {
  const std::lock_guard lock(mutex_);
  if (bytes_ + key.size() > max_bytes) {
    if (!overflow_due_) home_.post_at(home_.now() + delay, [this] { sweep_for_overflow(); });
    overflow_due_ = std::max(home_.now() + delay, overflow_due_.value_or(Time()));
    return;
  }
  const KeyDigest digest = hash_key(key);
  if (reason == Reason::doubtful) {
    // An order that is on its way may reach the backend before the value that is now in doubt.
    const auto [doubt, added] = doubtful_.try_emplace(digest, marks_, digest);
    if (!added && !doubt->second.sent) return;
    doubt->second.sent = false;
  }
  agenda_.emplace(home_.now() + delay, Order{std::string(key), reason});
  bytes_ += key.size() + bookkeeping_an_order;
  schedule();
}

void Eraser::spare(KeyDigest key) {
  const std::lock_guard lock(mutex_);
  doubtful_.erase(key);
}

bool Eraser::is_done_through(Time time) const {
  const std::lock_guard lock(mutex_);
  return !overflow_due_ && !sweeping_ && (agenda_.empty() || agenda_.begin()->first > time);
}

void Eraser::schedule() {
  if (sending_ || agenda_.empty()) return;
  const Time wanted = std::max(agenda_.begin()->first, next_attempt_);
  if (wanted >= scheduled_for_) return;
  scheduled_for_ = wanted;
  home_.post_at(wanted, [this] { send_due(); });
}

void Eraser::send_due() {
  std::unique_lock lock(mutex_);
  const Time now = home_.now();
  if (now < scheduled_for_) return;
  scheduled_for_ = Time::max();
  sending_ = true;
  std::vector<Agenda::iterator> orders;
  std::vector<Words> commands;
  for (auto next = agenda_.begin();
       next != agenda_.end() && next->first <= now && orders.size() < batch_size; ++next) {
    orders.push_back(next);
    const Order& order = next->second;
    if (order.reason == Reason::doubtful) {
      const auto doubt = doubtful_.find(hash_key(order.key));
      if (doubt == doubtful_.end()) continue;
      doubt->second.sent = true;
    }
    commands.push_back({"DEL", order.key});
  }
  lock.unlock();

  for (const auto order : orders) {
    if (order->second.reason == Reason::repeat) hooks_.before_repeat(order->second.key);
  }
  cache_.run(config_.db, std::move(commands), [this, orders](std::span<const wire::Value> replies) {
    conclude(orders, outcome_of(replies));
  });
}

void Eraser::conclude(const std::vector<Agenda::iterator>& orders, const Status& status) {
  trouble_.note(status);
  const std::lock_guard lock(mutex_);
  sending_ = false;
  if (!status.ok()) next_attempt_ = home_.now() + retry_after;
  for (size_t at = 0; status.ok() && at < orders.size(); ++at) {
    const Order& order = orders[at]->second;
    const auto doubt = doubtful_.find(hash_key(order.key));
    if (doubt != doubtful_.end() && doubt->second.sent) doubtful_.erase(doubt);
    bytes_ -= order.key.size() + bookkeeping_an_order;
    agenda_.erase(orders[at]);
  }
  schedule();
}

void Eraser::sweep(Pace pace) {
  const std::lock_guard lock(mutex_);
  sweep_wanted_ = std::max(pace, sweep_wanted_.value_or(pace));
  if (!sweeping_) return start_sweep();
  sweeping_ = std::max(pace, *sweeping_);
}

void Eraser::sweep_for_overflow() {
  sweep(Pace::gradual);
  const std::lock_guard lock(mutex_);
  if (overflow_due_ <= home_.now()) return overflow_due_.reset();
  home_.post_at(overflow_due_.value_or(Time()), [this] { sweep_for_overflow(); });
}

void Eraser::start_sweep() {
  sweeping_ = std::exchange(sweep_wanted_, std::nullopt);
  home_.post([this] { sweep_from("0"); });
}

void Eraser::sweep_from(const std::string& cursor) {
  Words scan{"SCAN", cursor, "MATCH", config_.match.text(), "COUNT", std::to_string(batch_size)};
  cache_.run(config_.db, {std::move(scan)}, [this, cursor](std::span<const wire::Value> replies) {
    trouble_.note(outcome_of(replies));
    if (replies[0].items.size() == 2) return sweep_page(cursor, replies[0]);
    home_.post_at(home_.now() + retry_after, [this, cursor] { sweep_from(cursor); });
  });
}

void Eraser::sweep_page(const std::string& cursor, const wire::Value& page) {
  std::vector<Words> commands;
  for (const wire::Value& key : page.items[1].items) {
    if (hooks_.owns(key.text)) commands.push_back({"DEL", key.text});
  }
  const auto done = [this, cursor,
                     next = page.items[0].text](std::span<const wire::Value> replies) {
    if (!outcome_of(replies).ok()) {
      return home_.post_at(home_.now() + retry_after, [this, cursor] { sweep_from(cursor); });
    }
    std::unique_lock lock(mutex_);
    if (next != "0") {
      const auto paced = static_cast<int>(sweeping_ == Pace::gradual ? replies.size() : 0);
      return home_.post_at(home_.now() + paced * pause_a_key, [this, next] { sweep_from(next); });
    }
    if (sweep_wanted_) return start_sweep();
    sweeping_.reset();
    lock.unlock();
    hooks_.after_sweep();
  };
  cache_.run(config_.db, std::move(commands), done);
}

}  // namespace seawall::proxy
