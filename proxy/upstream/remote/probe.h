#pragma once

#include <deque>
#include <map>

#include "proxy/upstream/remote/shared.h"
#include "proxy/upstream/remote/topology.h"
#include "wire/net/peer.h"

namespace seawall::proxy::remote {

/// The monitor's connection to one node, and what it last heard there.
class Probe {
 public:
  Probe(Shared& shared, wire::EventLoop& loop, const Address& address);

  /// Asks for the node's part in replication, unless the last answer is still owed.
  void poll(uint32_t round);
  /// Has the node report changes of keys with these prefixes, and of no others, on this connection.
  void track(const std::vector<std::string>& prefixes);
  /// Works out how far this replica has followed `primary`.
  void compare_with(const Probe& primary);

  NodeHealth health(size_t shard, bool is_primary) const;
  /// How long the latest poll took; given once.
  std::optional<wire::Clock::duration> take_round_trip() {
    return std::exchange(round_trip_is_new_, false) ? std::optional(round_trip_) : std::nullopt;
  }

  const NodePtr& node() const { return node_; }
  wire::Peer& peer() { return peer_; }
  bool answers() const { return state_ == State::answers; }
  bool is_down() const { return state_ == State::down; }
  /// It has let several polls pass, though perhaps not yet the timeout.
  bool is_silent() const { return is_down() || missed_polls_ >= polls_before_silent; }
  bool is_tracked() const { return tracking_ == Tracking::on; }
  bool is_primary() const { return answers() && !is_silent() && is_primary_; }
  /// Those that it last named as a primary.
  const std::vector<Address>& replicas() const { return replicas_; }

 private:
  static constexpr int polls_before_silent = 10;

  enum class State : uint8_t { unknown, answers, down };
  enum class Tracking : uint8_t { off, asked, on };
  struct Position {
    uint32_t round;
    int64_t offset;
  };

  void read_info(std::string_view info, uint32_t round);
  void refuse_tracking(std::string_view error);
  void invalidate(const wire::Value& push) const;
  void lose(std::string_view cause);

  Shared& shared_;
  NodePtr node_;
  wire::Peer peer_;
  State state_ = State::unknown;
  Tracking tracking_ = Tracking::off;
  std::vector<std::string> prefixes_;
  uint64_t tracking_changes_ = 0;
  bool polling_ = false;
  int missed_polls_ = 0;
  bool is_primary_ = false;
  bool in_sync_ = false;
  std::string log_id_;
  int64_t offset_ = 0;
  /// Where its log ended in the last rounds, newest first.
  std::deque<Position> positions_;
  std::vector<Address> replicas_;
  wire::Clock::duration round_trip_{};
  bool round_trip_is_new_ = false;
  std::optional<int64_t> lag_bytes_;
  /// An offset of its primary's that it has yet to reach, and when the primary was seen there.
  int64_t owed_offset_ = 0;
  wire::Clock::time_point owed_since_ = wire::Clock::now();
};

/// The probes, by address. One is made when it is first asked for.
class Probes {
 public:
  Probes(Shared& shared, wire::EventLoop& loop) : shared_(shared), loop_(loop) {}

  Probe& at(const Address& address) {
    return probes_.try_emplace(address, shared_, loop_, address).first->second;
  }
  std::map<Address, Probe>& all() { return probes_; }

 private:
  Shared& shared_;
  wire::EventLoop& loop_;
  std::map<Address, Probe> probes_;
};

/// What stands between `name` and the next of the `ends` in `text`; empty if `name` does not occur.
std::string_view field_of(std::string_view text, std::string_view name, std::string_view ends);

}  // namespace seawall::proxy::remote
