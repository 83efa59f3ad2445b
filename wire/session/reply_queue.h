#pragma once

#include <cstdint>
#include <string_view>

#include "wire/buffer.h"
#include "wire/ring.h"

namespace seawall::wire {

/// A reserved place among a client's replies.
using Ticket = uint64_t;

/// A client's unsent replies, in the order of its requests. A reply that is not known yet reserves
/// its place, and all that is written behind it is held until it is.
class ReplyQueue {
 public:
  /// Where the next reply goes. Valid until the next call that is not const.
  Buffer& tail() { return places_.empty() ? ready_ : places_.back().behind; }

  /// The reply of a `muted` place is dropped.
  Ticket reserve(bool muted) {
    if (!places_.empty()) held_ += places_.back().behind.size();
    Place& place = places_.push();
    place.done = false;
    place.muted = muted;
    return places_.end_number() - 1;
  }
  /// Each ticket is completed once.
  void complete(Ticket ticket, std::string_view reply);

  size_t reserved() const { return places_.size(); }
  /// All unsent bytes, held ones too.
  size_t size() const {
    return sealed_size_ + ready_.size() + held_ +
           (places_.empty() ? 0 : places_.back().behind.size());
  }
  /// The bytes that have become ready since the last `seal`.
  size_t fresh() const { return ready_.size(); }

  /// The next bytes to send; empty if there are none.
  std::string_view sendable() { return sealed_.empty() ? ready_.view() : sealed_front(); }
  void sent(size_t bytes);
  /// Starts a new block, so that a long backlog is never copied to grow.
  void seal();
  /// Gives back memory that holds nothing.
  void trim();

 private:
  struct Place {
    Buffer reply;
    Buffer behind;
    bool done = false;
    bool muted = false;
  };

  std::string_view sealed_front() { return sealed_.front().view().substr(front_sent_); }
  void release(Buffer& held);

  Ring<Buffer> sealed_;
  size_t sealed_size_ = 0;
  size_t front_sent_ = 0;
  Buffer ready_;
  Ring<Place> places_;
  /// The bytes in `places_`, but for those of `tail()`.
  size_t held_ = 0;
};

}  // namespace seawall::wire
