#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "wire/reply.h"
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

  /// Whether `out` writes here, and its next reply may be `borrow_bulk`.
  bool can_borrow(const Reply& out) const {
    return &out.buffer() == &ready_ && places_.empty() && !keeps_replies_whole;
  }
  /// A string that is sent from where it is. Marks in `tail()` do not outlast this.
  void borrow_bulk(std::shared_ptr<const char> bytes, size_t size);
  /// Whether the reply for `ticket` is the next to be sent. Only then may it be given with
  /// `borrow`, and its ticket completed with nothing.
  bool is_next(Ticket ticket) const {
    return ticket == places_.front_number() && !places_[ticket].muted;
  }
  void borrow(std::shared_ptr<const char> bytes, size_t size);
  /// Set while someone is going to read the next reply back from `tail()`.
  bool keeps_replies_whole = false;

  size_t reserved() const { return places_.size(); }
  /// All unsent bytes, held ones too.
  size_t size() const {
    return sealed_size_ + ready_.size() + held_ +
           (places_.empty() ? 0 : places_.back().behind.size());
  }
  /// The bytes that have become ready since the last `seal`.
  size_t fresh() const { return ready_.size(); }

  /// The next bytes to send; empty if there are none.
  std::string_view sendable() const {
    return sealed_.empty() ? ready_.view() : sealed_[sealed_.front_number()].unsent;
  }
  /// Fills the front of `pieces` with those and the ones that follow, and returns that part.
  std::span<std::string_view> gather(std::span<std::string_view> pieces) const;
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

  /// Bytes that nothing more is added to, and one of the two things that keeps them.
  struct Block {
    std::string_view unsent;
    Buffer own;
    std::shared_ptr<const char> borrowed;
  };

  void release(Buffer& held);

  Ring<Block> sealed_;
  size_t sealed_size_ = 0;
  Buffer ready_;
  Ring<Place> places_;
  /// The bytes in `places_`, but for those of `tail()`.
  size_t held_ = 0;
};

}  // namespace seawall::wire
