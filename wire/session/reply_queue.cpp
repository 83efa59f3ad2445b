#include "wire/session/reply_queue.h"

#include <cassert>

namespace seawall::wire {
namespace {

constexpr size_t kept_by_a_place = 256;
constexpr size_t kept_when_idle = 1024;

}  // namespace

void ReplyQueue::complete(Ticket ticket, std::string_view reply) {
  assert(ticket >= places_.front_number() && ticket < places_.end_number());
  Place& place = places_[ticket];
  assert(!place.done);
  place.done = true;
  if (place.muted) reply = {};
  if (ticket != places_.front_number()) {
    place.reply.append(reply);
    held_ += reply.size();
    return;
  }
  ready_.append(reply);
  do {
    Place& front = places_.front();
    held_ -= front.reply.size() + (places_.size() > 1 ? front.behind.size() : 0);
    if (!front.reply.empty()) release(front.reply);
    if (!front.behind.empty()) release(front.behind);
    places_.pop();
  } while (!places_.empty() && places_.front().done);
}

void ReplyQueue::release(Buffer& held) {
  ready_.append(held.view());
  held.clear();
  if (held.capacity() > kept_by_a_place) held = Buffer();
}

void ReplyQueue::sent(size_t bytes) {
  if (sealed_.empty()) {
    if (bytes == ready_.size()) return ready_.clear();
    seal();
  }
  sealed_size_ -= bytes;
  front_sent_ += bytes;
  if (front_sent_ < sealed_.front().size()) return;
  Buffer spent = std::move(sealed_.front());
  sealed_.pop();
  front_sent_ = 0;
  spent.clear();
  if (ready_.capacity() == 0) ready_ = std::move(spent);
}

void ReplyQueue::seal() {
  if (ready_.empty()) return;
  sealed_size_ += ready_.size();
  sealed_.push() = std::move(ready_);
}

void ReplyQueue::trim() {
  sealed_.trim();
  places_.trim();
  if (ready_.empty() && ready_.capacity() > kept_when_idle) ready_ = Buffer();
}

}  // namespace seawall::wire
