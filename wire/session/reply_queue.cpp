#include "wire/session/reply_queue.h"

#include <algorithm>
#include <cassert>

#include "wire/numbers.h"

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

void ReplyQueue::borrow_bulk(std::shared_ptr<const char> bytes, size_t size) {
  ready_.append("$");
  ready_.append(NumberText(static_cast<int64_t>(size)));
  ready_.append("\r\n");
  borrow(std::move(bytes), size);
  ready_.append("\r\n");
}

void ReplyQueue::borrow(std::shared_ptr<const char> bytes, size_t size) {
  seal();
  sealed_size_ += size;
  sealed_.push() = {.unsent = {bytes.get(), size}, .borrowed = std::move(bytes)};
}

std::span<std::string_view> ReplyQueue::gather(std::span<std::string_view> pieces) const {
  size_t count = 0;
  for (; count < std::min(sealed_.size(), pieces.size()); ++count) {
    pieces[count] = sealed_[sealed_.front_number() + count].unsent;
  }
  if (count < pieces.size() && !ready_.empty()) pieces[count++] = ready_.view();
  return pieces.first(count);
}

void ReplyQueue::sent(size_t bytes) {
  while (bytes > 0) {
    if (sealed_.empty()) {
      if (bytes == ready_.size()) return ready_.clear();
      seal();
    }
    std::string_view& unsent = sealed_.front().unsent;
    const size_t taken = std::min(bytes, unsent.size());
    unsent.remove_prefix(taken);
    sealed_size_ -= taken;
    bytes -= taken;
    if (!unsent.empty()) return;
    Buffer spent = std::exchange(sealed_.front(), {}).own;
    sealed_.pop();
    spent.clear();
    if (ready_.capacity() == 0) ready_ = std::move(spent);
  }
}

void ReplyQueue::seal() {
  if (ready_.empty()) return;
  sealed_size_ += ready_.size();
  sealed_.push() = {.unsent = ready_.view(), .own = std::move(ready_)};
}

void ReplyQueue::trim() {
  sealed_.trim();
  places_.trim();
  if (ready_.empty() && ready_.capacity() > kept_when_idle) ready_ = Buffer();
}

}  // namespace seawall::wire
