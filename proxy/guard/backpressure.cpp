#include "proxy/guard/backpressure.h"

namespace seawall::proxy {
namespace {

constexpr Duration poll_interval = std::chrono::milliseconds(5);
/// Replies that may join a large backlog each time that all before them has been sent.
constexpr size_t bytes_a_round = size_t{1} << 20;

}  // namespace

Backpressure::Place Backpressure::enter() {
  held_.insert(held_.end(), ++last_place_);
  return last_place_;
}

void Backpressure::leave(Place place) {
  held_.erase(place);
  put_off_.erase(place);
}

bool Backpressure::lets_pass(Place place) {
  if (looks_ >= max_looks || !has_room_for(place)) return false;
  put_off_.erase(place);
  return true;
}

void Backpressure::put_off(Place place, Task resume) {
  put_off_[place] = std::move(resume);
  resume_at(executor_.now() + poll_interval);
}

bool Backpressure::delays(Place place) {
  return !has_room_for(place) ||
         (put_off_.contains(place) && executor_.now() < backed_up_at_ + grace);
}

void Backpressure::end_look() {
  --looks_;
  if (!put_off_.empty()) resume_at(Time());
}

bool Backpressure::has_room_for(Place place) {
  const Backlog backlog = backlog_();
  if (backlog == Backlog::small) return true;
  backed_up_at_ = executor_.now();
  if (place != *held_.begin()) return false;
  if (backlog == Backlog::blocked) bytes_since_blocked_ = 0;
  return bytes_since_blocked_ < bytes_a_round;
}

void Backpressure::resume_at(Time time) {
  if (time >= next_resumption_) return;
  next_resumption_ = time;
  executor_.post_at(time, [weak = weak_from_this(), time] {
    const auto self = weak.lock();
    if (self && self->next_resumption_ == time) self->resume_all();
  });
}

void Backpressure::resume_all() {
  next_resumption_ = Time::max();
  while (!put_off_.empty()) {
    if (looks_ >= max_looks) return;
    if (!has_room_for(put_off_.begin()->first)) return resume_at(executor_.now() + poll_interval);
    put_off_.extract(put_off_.begin()).mapped()();
  }
}

}  // namespace seawall::proxy
