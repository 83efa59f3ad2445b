#pragma once

#include <list>
#include <set>

#include "proxy/upstream/remote/pipeline.h"

namespace seawall::proxy::remote {

/// One client's subscriptions, and its MONITOR. The gateway keeps the list and counts it; each node
/// that has some of the messages gets a connection of the client's own, a feed. When a feed breaks
/// or the topology changes, the subscriptions are made again where they now belong.
class Subscriber {
 public:
  Subscriber(Lane& lane, Client& client) : lane_(lane), client_(client) {}
  ~Subscriber();

  /// Any of the six commands, or MONITOR. The client is blocked until the nodes have confirmed it.
  Progress run(const Request& request);
  void tick();
  bool is_idle() const {
    return !pending_ && !client_.activity.subscribed() && !client_.activity.monitoring;
  }

 private:
  enum Kind : uint8_t { channel, pattern, shard_channel, monitor, kinds };
  using Names = std::array<std::set<std::string, std::less<>>, kinds>;

  struct Feed final : wire::Outbound::Listener {
    Feed(Subscriber& subscriber, NodePtr where);
    ~Feed() { out->close(); }
    void on_reply(std::string_view reply) override { owner.hear(*this, reply); }
    void on_broken(std::string_view reason) override { owner.lose(*this, reason); }

    Subscriber& owner;
    NodePtr node;
    Loan loan;
    std::shared_ptr<wire::Outbound> out;
    Names names;
    bool needs_ping = false;
    size_t pings = 0;
  };

  /// The command that waits for its confirmation.
  struct Pending {
    Kind kind;
    std::string reply;
    wire::Clock::time_point deadline;
    /// Messages must follow a subscription's reply, so that reserves its place at once.
    std::optional<wire::Ticket> ticket;
    std::vector<std::string> added;
    std::string refusal;
  };

  void subscribe(Kind kind, Args names);
  void unsubscribe(Kind kind, Args names);
  void confirm(std::string_view command, Kind kind, std::optional<std::string_view> name);
  void count();
  bool is_permitted();
  std::vector<NodePtr> sources_of(Kind kind, std::string_view name) const;
  void place(Kind kind, const std::string& name);
  void remove(Kind kind, const std::string& name);
  void place_all_again();
  void ping_feeds();
  void hear(Feed& feed, std::string_view reply);
  void pass_on(Feed& feed, std::string_view push);
  void lose(Feed& feed, std::string_view cause);
  void settle();

  Lane& lane_;
  Client& client_;
  Names names_;
  std::list<Feed> feeds_;
  std::optional<Pending> pending_;
  uint64_t permissions_checked_ = 0;
  uint64_t epoch_ = lane_.epoch();
  /// Why some subscription is not in place; empty if all are.
  std::string trouble_;
  wire::Clock::time_point next_attempt_;
};

}  // namespace seawall::proxy::remote
