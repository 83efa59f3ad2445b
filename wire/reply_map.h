#pragma once

#include "wire/reply.h"

namespace seawall::wire {

/// A map whose size is known only once it is written. It ends when this is destroyed.
class ReplyMap {
 public:
  explicit ReplyMap(Reply& out) : out_(out), mark_(out.mark()) {}
  ReplyMap(const ReplyMap&) = delete;
  ~ReplyMap() { out_.map_at(mark_, pairs_); }

  /// The caller writes the value.
  Reply& add(std::string_view name) {
    ++pairs_;
    out_.bulk(name);
    return out_;
  }

 private:
  Reply& out_;
  size_t mark_;
  size_t pairs_ = 0;
};

}  // namespace seawall::wire
