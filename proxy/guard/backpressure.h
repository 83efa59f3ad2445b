#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "proxy/guard/executor.h"

namespace seawall::proxy {

/// The replies that a connection has yet to send.
enum class Backlog : uint8_t {
  small,
  sending,  ///< Large, and waiting for the client to read.
  blocked,  ///< Large, and all behind a reply that is not known yet.
};

/// Keeps one connection's held reads from being answered faster than its client reads.
///
/// A held read is small, and its reply may be huge: one fill can wake thousands of them. So a read
/// asks before each step. While the backlog is large, only the oldest may go on, since no other's
/// reply could be sent. The rest are put off, and resumed in order. It lives in a shared_ptr, on
/// the connection's thread.
class Backpressure : public std::enable_shared_from_this<Backpressure> {
 public:
  /// A held read's number. Later reads have higher ones.
  using Place = uint64_t;

  /// Each may bring a value, whatever the backlog has become by then.
  static constexpr size_t max_looks = 64;
  /// For so long after the backlog was last large, a read that was put off does not time out.
  static constexpr Duration grace = std::chrono::milliseconds(250);

  Backpressure(Executor& executor, std::function<Backlog()> backlog)
      : executor_(executor), backlog_(std::move(backlog)) {}

  Place enter();
  void leave(Place place);
  void count_reply(size_t bytes) { bytes_since_blocked_ += bytes; }

  /// If not, call `put_off`.
  bool lets_pass(Place place);
  void put_off(Place place, Task resume);
  /// Whether it is the client that the read is waiting for, and not a fill or an origin.
  bool delays(Place place);

  /// Around each look at the cache.
  void begin_look() { ++looks_; }
  void end_look();

 private:
  bool has_room_for(Place place);
  void resume_at(Time time);
  void resume_all();

  Executor& executor_;
  std::function<Backlog()> backlog_;
  std::set<Place> held_;
  std::map<Place, Task> put_off_;
  Place last_place_ = 0;
  size_t looks_ = 0;
  size_t bytes_since_blocked_ = 0;
  Time backed_up_at_;
  Time next_resumption_ = Time::max();
};

}  // namespace seawall::proxy
