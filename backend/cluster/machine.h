#pragma once

#include <memory>
#include <optional>
#include <random>
#include <set>

#include "backend/cluster/view.h"
#include "backend/config/config.h"

namespace seawall::backend::cluster {

/// What a node is set to do, and where it says it is. The ip is empty unless it is set.
struct Setup {
  ClusterConfig config;
  Address address;
  /// How long a sound link to a primary may be silent.
  Time replication_ping = 10'000;
};

/// What only the node's host can know.
struct Facts {
  Time now = 0;
  uint64_t offset = 0;
  /// When the link to its present primary was last up.
  Time followed_at = 0;
  /// Its data is being replaced, or a script holds it.
  bool cannot_lead = false;
};

/// What the host must do, in the order of the members.
struct Actions {
  enum class Save : uint8_t {
    no,
    soon,
    /// Nothing more may be sent until the view is on disk.
    first,
  };
  struct Send {
    std::vector<LinkId> links;
    std::shared_ptr<const Message> message;
  };

  Save save = Save::no;
  /// A new link takes messages at once.
  std::vector<std::pair<LinkId, Address>> dials;
  std::vector<Send> sends;
  std::vector<LinkId> closes;
  /// Slots that others have taken from this primary, whose keys must go.
  std::vector<Slot> lost;
  /// Lines for the log.
  std::vector<std::string> events;
  /// When to call again if nothing happens.
  Time wake_at = 0;
};

/// A node's part in the cluster, without I/O, a clock or chance of its own.
///
/// A step is `begin`, any number of inputs, and `settle`. Every rule is looked at in every step,
/// and says when it next needs a look; so nothing waits for a tick. Besides the Actions, the host
/// acts on the state: it follows `view().me().primary`, and obeys `is_up`, `lease_end` and
/// `holds_writes`.
class Machine {
 public:
  struct Link {
    Time opened_at = 0;
    /// Null on an inbound link until a known node speaks on it.
    Node* node = nullptr;
    bool inbound = false;
    Time heard_at = 0;
    /// When the ping was sent that is not answered yet.
    Time pinged_at = 0;
    std::string remote_ip;
    std::string local_ip;
  };
  enum class Failover : uint8_t { in_step, force, takeover };

  /// Without a `view` it is a new node.
  Machine(std::optional<View> view, const Setup& setup, uint64_t seed);

  void begin(const Facts& facts);
  Actions settle();

  void configure(const Setup& setup);
  LinkId accept(std::string remote_ip, std::string local_ip);
  void receive(LinkId id, const Message& message);
  void link_lost(LinkId id);

  // What an operator orders. The nodes must be of `view()`, and the errors are replies.
  Status meet(const Address& address);
  Status forget(const Node& node);
  Status replicate(const Node& node);
  void take_slots(const SlotSet& slots);
  void clear_slots(const SlotSet& slots);
  /// Without a node, the slot is stable again.
  void mark_migrating(Slot slot, const Node* target);
  void mark_importing(Slot slot, const Node* source);
  void hand_over(Slot slot, const Node& node);
  /// Takes the highest epoch, without a vote. False if it has it already.
  bool bump_epoch();
  Status set_config_epoch(Epoch epoch);
  Status fail_over(Failover how);
  void reset(bool hard);

  const View& view() const { return view_; }
  const std::map<LinkId, Link>& links() const { return links_; }
  bool is_up() const { return up_; }
  /// Until then no majority can have given this node up. Afterwards a primary must serve no key.
  Time lease_end() const { return lease_end_; }
  /// For a replica that is about to take over.
  bool holds_writes() const { return pause_end_ != 0; }
  size_t count_reports(const Node& node) const;
  /// A message with what this node says of itself in each.
  Message header(Message::Type type) const;

 private:
  struct Election {
    /// 0 between elections.
    Epoch epoch = 0;
    Time ends_at = 0;
    Time retry_at = 0;
    bool is_repeat = false;
    bool was_overtaken = false;
    std::set<NodeId> votes;
  };
  /// CLUSTER FAILOVER, on the replica.
  struct Handover {
    Time ends_at = 0;
    /// Where the primary has stopped.
    std::optional<uint64_t> offset;
  };
  using Type = Message::Type;

  /// A shorter one would end every link before its answer came.
  Time timeout() const { return std::max<Time>(setup_.config.node_timeout, 100); }
  Node& me() { return view_.me(); }
  Node& own(const Node& node) { return *view_.find(node.id); }
  /// Whether `time` has come. If not, there will be a step when it does.
  bool due(Time time);
  NodeId random_id();
  void save(Actions::Save how) { actions_.save = std::max(actions_.save, how); }
  /// What this node claims has changed: it is saved, and then told to all.
  void claim_changed();
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    actions_.events.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  void send(LinkId link, Message message);
  template <class Test>
  void send_to(Test wanted, Message message) {
    std::vector<LinkId> links;
    for (const auto& [id, node] : view_) {
      if (node.outbound && !node.in_handshake && wanted(node)) links.push_back(node.outbound);
    }
    actions_.sends.push_back({std::move(links), std::make_shared<Message>(std::move(message))});
  }
  void broadcast(Message message) {
    send_to([](const Node&) { return true; }, std::move(message));
  }

  // In links.cpp: connections, and who is at their other ends.
  void tend_links();
  void tend_link(Node& node);
  void ping(Node& node);
  void close(LinkId id);
  void remove(Node& node);
  void start_handshake(const Address& address, bool to_meet);
  Node* identify(LinkId id, const Message& message);
  Node* end_handshake(Node& node, const Message& message);
  void learn_addresses(const Link& link, Node* sender, const Message& message);
  void move_to(Node& node, const Address& address);

  // In gossip.cpp: what heartbeats tell.
  Message heartbeat(Type type, bool of_all = false);
  void hear_heartbeat(LinkId id, Node& sender, const Message& message);
  void hear_answer(Link& link, Node& sender, const Message& message);
  void hear_gossip(const Node* sender, const Message& message);
  void hear_primary(Node& sender, const Message& message);
  void hear_replica(Node& sender, const Message& message);
  void hear_of_claim(Node& claimant, Epoch epoch, const SlotSet& slots);
  void weigh_claim(Node& claimant, Epoch epoch, const SlotSet& slots);
  std::set<const Node*> newer_owners(const Message& message) const;
  void correct(LinkId id, const Node& sender, const Message& message);

  // In health.cpp: failures, and whether the cluster is up.
  void watch(Node& node);
  void mark_failed(Node& node, bool tell_all);
  void judge_cluster();
  void adopt_orphan();

  // In election.cpp: changes of role.
  void consider_vote(const Node& candidate, const Message& request);
  void hear_vote(const Node& voter, const Message& vote);
  void pause_for(LinkId id, const Node& replica);
  bool handover_is_ready();
  bool may_stand() const;
  Time election_delay() const;
  Epoch begin_epoch();
  void run_election();
  void lead(Epoch epoch);
  void follow(Node& primary);

  std::mt19937_64 random_;
  View view_;
  Setup setup_;
  Facts facts_;
  Time now_ = 0;
  Actions actions_;
  Time wake_at_ = 0;
  /// When this node last went on after standing still. Nobody is blamed for the time before.
  Time resumed_at_ = 0;
  bool to_announce_ = false;

  std::map<LinkId, Link> links_;
  LinkId last_link_ = 0;
  Time next_extra_ping_ = 0;
  /// Forgotten nodes, and until when gossip does not bring them back.
  std::map<NodeId, Time> banned_;

  bool up_ = false;
  bool in_majority_ = false;
  /// It has been away with slots, so it waits for news before it serves them again.
  bool was_away_ = false;
  Time rejoin_at_ = 0;
  Time lease_end_ = 0;

  Election election_;
  Time epoch_began_at_ = 0;
  Handover handover_;
  Time pause_end_ = 0;
};

}  // namespace seawall::backend::cluster
