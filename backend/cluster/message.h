#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cluster/slot_set.h"
#include "wire/result.h"

/// The messages of the cluster bus, in the binary form of Redis 7.0.
namespace seawall::backend::cluster {

using Epoch = uint64_t;
/// Far above any that is reached by counting, and far below where counting would overflow.
inline constexpr Epoch max_epoch = Epoch{1} << 62;

/// Forty hexadecimal digits.
struct NodeId {
  static std::optional<NodeId> parse(std::string_view text);
  std::string_view text() const { return {digits.data(), digits.size()}; }
  bool operator==(const NodeId& other) const { return text() == other.text(); }
  bool operator<(const NodeId& other) const { return text() < other.text(); }

  std::array<char, 40> digits{};
};

struct Address {
  static constexpr size_t max_ip_size = 45;
  static constexpr int bus_port_offset = 10'000;

  std::string ip;
  /// For clients; with TLS if the bus has TLS.
  uint16_t port = 0;
  uint16_t bus_port = 0;
  /// For clients without TLS, if the bus has TLS.
  uint16_t plain_port = 0;

  bool operator==(const Address&) const = default;
};

inline constexpr size_t max_hostname_size = 255;

/// Whether an address or a host name has only letters that are safe in nodes.conf and in replies.
bool is_plain_name(std::string_view text);

namespace node_flag {
enum : uint16_t {
  primary = 1 << 0,
  replica = 1 << 1,
  suspected = 1 << 2,
  failed = 1 << 3,
  myself = 1 << 4,
  handshake = 1 << 5,
  no_address = 1 << 6,
  no_failover = 1 << 9,
};
}  // namespace node_flag

/// What the sender thinks of a third node.
struct Gossip {
  NodeId id;
  Address address;
  uint16_t flags = 0;
  /// In Unix seconds.
  uint32_t asked_at = 0;
  uint32_t answered_at = 0;
};

struct Message {
  /// Newer servers have further types, which are passed over.
  enum class Type : uint16_t {
    ping,
    pong,
    meet,
    fail,
    publish,
    vote_request,
    vote,
    update,
    pause_request,
    module,
    shard_publish,
  };
  /// As CLUSTER INFO has them.
  static constexpr std::array<std::string_view, 11> type_names{
      "ping",     "pong",   "meet",    "fail",   "publish",     "auth-req",
      "auth-ack", "update", "mfstart", "module", "publishshard"};

  bool is_heartbeat() const { return type <= Type::meet; }
  bool is_publication() const { return type == Type::publish || type == Type::shard_publish; }

  Type type = Type::ping;
  NodeId sender;
  /// The ip is empty unless the sender is set to announce one.
  Address address;
  uint16_t flags = 0;
  /// Whom the sender follows. If it does, `config_epoch` and `slots` are that node's.
  std::optional<NodeId> primary;
  Epoch current_epoch = 0;
  Epoch config_epoch = 0;
  SlotSet slots;
  uint64_t offset = 0;
  bool cluster_is_down = false;
  /// The sender holds its writes for a manual failover, so `offset` is final.
  bool paused = false;
  /// The vote is asked for though the primary has not failed.
  bool manual = false;

  // In heartbeats.
  std::vector<Gossip> gossip;
  std::string hostname;

  // The node that has failed, or whose claim is newer than the receiver knows.
  NodeId subject;
  Epoch subject_epoch = 0;
  SlotSet subject_slots;

  // In publications; views of the decoded bytes.
  std::string_view channel;
  std::string_view payload;
};

/// The size of the message that `bytes` start with; 0 while too few have come to tell.
Result<size_t> message_size(std::string_view bytes);
/// One whole message.
Result<Message> decode(std::string_view bytes);
std::string encode(const Message& message);

}  // namespace seawall::backend::cluster
