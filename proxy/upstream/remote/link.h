#pragma once

#include "proxy/upstream/remote/shared.h"
#include "proxy/upstream/remote/topology.h"
#include "wire/ring.h"

namespace seawall::proxy::remote {

class Lane;
class Pipeline;

/// One thread's connection to a node, and the calls that wait for its replies. It connects when it
/// is wanted, and takes calls only once the node has answered a PING: so nothing is sent to a node
/// that is loading or frozen, and a call that has not been sent can safely go elsewhere.
class Link final : private wire::Outbound::Listener {
 public:
  enum class Use : uint8_t { shared, replica, borrowed };
  static constexpr uint32_t unknown_db = UINT32_MAX;

  Link(Lane& lane, NodePtr node, Use use, Protocol protocol, uint32_t db);
  ~Link();

  bool is_for(Use use, Protocol protocol, uint32_t db) const {
    return use == use_ && protocol == protocol_ && db == db_;
  }
  const NodePtr& node() const { return node_; }
  /// If false, it is trying to connect, and the lane is woken when it has.
  bool usable() { return up_ || connect(); }
  bool is_up() const { return up_; }
  bool is_idle() const { return owed_.empty(); }
  /// Why it is not up.
  const std::string& trouble() const { return trouble_; }
  /// Changes whenever the connection is lost.
  uint64_t serial() const { return serial_; }
  /// What the node's CLIENT ID says of a borrowed link.
  int64_t backend_id() const { return backend_id_; }

  wire::Outbound& out() { return *out_; }
  /// What was just sent gets `preambles` replies and then the one for this call of `pipeline`.
  void expect(Pipeline* pipeline, uint64_t call, uint32_t preambles) {
    owed_.push() = {pipeline, call, out_->written() + out_->unsent(), preambles};
  }
  /// Sends a command that sets the connection's state. If it fails, the connection is dropped.
  void prepare(Args words);
  void prepare(std::initializer_list<std::string_view> words) { prepare(Args(words)); }
  /// For a link that stays with one client, whose protocol and database may change.
  void switch_to(Protocol protocol, uint32_t db);
  void forget_db() { db_ = unknown_db; }

  /// The call just sent may take this much longer than the timeout.
  void allow(Millis blocking) { blocking_ = blocking; }
  /// The node is no primary any more, so what it owes is not waited for long.
  void lose_patience() { impatient_ = !owed_.empty(); }
  /// Drops the connection if the node has been silent for too long.
  void tick(Millis elapsed);
  /// Fails the calls under way, within this call.
  void drop(std::string_view cause);

  /// For a client's own link: sent on every new connection, and told of pushes and of a loss.
  std::vector<Words> setup;
  std::function<void(std::string_view push)> on_push;
  std::function<void()> on_lost;

  /// Someone holds a pointer to it: its station, or a client.
  bool held = true;
  /// Its connection may have state, and is not to be used by another client.
  bool spent = false;
  Millis unused{};

 private:
  struct Owed {
    /// Null for a command of the link's own.
    Pipeline* pipeline;
    uint64_t call;
    /// Where the request ends in the connection's output.
    uint64_t end;
    uint32_t preambles;
  };

  bool connect();
  void on_reply(std::string_view reply) override;
  bool gathers_requests() override;
  void on_broken(std::string_view reason) override { drop(reason); }
  void take_own_reply(uint64_t question, std::string_view reply);
  Millis patience() const;

  wire::Ring<Owed> owed_;
  std::shared_ptr<wire::Outbound> out_;
  bool up_ = false;
  Use use_;
  Protocol protocol_;
  uint32_t db_;
  Lane& lane_;
  NodePtr node_;
  std::optional<Loan> loan_;
  std::string trouble_ = "it does not answer";
  wire::Clock::time_point next_attempt_;
  wire::Clock::time_point last_write_;
  uint64_t serial_ = 0;
  int64_t backend_id_ = 0;
  uint64_t progress_ = 0;
  Millis silent_{};
  Millis blocking_{};
  bool impatient_ = false;
};

}  // namespace seawall::proxy::remote
