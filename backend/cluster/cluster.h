#pragma once

#include "backend/cluster/bus.h"
#include "backend/cluster/machine.h"
#include "backend/cluster/nodes_file.h"
#include "backend/commands/context.h"
#include "backend/messaging/pubsub.h"

namespace seawall::backend {

/// Makes an engine a cluster node. It feeds the Machine with the bus's messages and the time, and
/// has the bus, nodes.conf, replication and the clients follow what that decides.
///
/// The machine changes only alone, so any command within the gate sees one state from its start to
/// its end, without a lock.
class Cluster final : private cluster::Bus::Owner {
 public:
  /// Before the data is loaded, since a replica loads it otherwise.
  static Result<std::shared_ptr<Cluster>> open(Engine& engine);
  Cluster(Engine& engine, std::unique_ptr<cluster::NodesFile> file,
          std::optional<cluster::View> view);
  /// After the data is loaded.
  Status start(Context& ctx);

  const cluster::Machine& machine() const { return machine_; }
  const cluster::View& view() const { return machine_.view(); }
  cluster::Bus& bus() { return bus_; }
  cluster::Time time_of(const Context& ctx) const;

  /// Alone: takes up changes of the configuration and of replication.
  void tend(Context& ctx);
  /// Alone: lets a command change the machine. Its reply waits until nodes.conf has the change.
  Status order(Context& ctx, const std::function<Status(cluster::Machine&)>& change);
  /// Alone: deals with what has come from the bus and the timer, and leaves the store as it is. So
  /// a script that is past busy-reply-threshold may call it, and the node is not given up.
  void keep_in_touch(Context& ctx);
  /// Alone; it waits for the disk.
  Status save_now();
  /// Within the gate: passes a message on to the cluster, or to this node's shard.
  void publish(Topic topic, std::string_view channel, std::string_view payload);

 private:
  void accepted(std::string remote_ip, std::string local_ip,
                std::function<void(cluster::LinkId)> named) override;
  void received(const std::shared_ptr<cluster::BusLink>& link) override;
  void lost(cluster::LinkId id) override;

  using Input = std::function<void()>;

  /// On the first loop: makes a step around `input`, as soon as the gate allows.
  void step_soon(Input input);
  std::vector<Input> take_inputs();
  void deliver(const cluster::Message& publication);
  void begin(Context& ctx);
  /// Ends a step for the bus and the file. Says whether nodes.conf is to change.
  bool settle();
  /// Has the store, the clients and replication follow the machine.
  void follow_machine(Context& ctx);
  void wake_at(cluster::Time time);
  void drop_keys(Context& ctx, cluster::Slot slot);
  void turn_clients_away(Context& ctx);
  void pause_writes(Context& ctx);
  void take_role(Context& ctx);

  Engine& engine_;
  const uint16_t bus_port_;
  /// Unix time less the steady clock's, at the start.
  const cluster::Time clock_offset_;
  cluster::Machine machine_;
  cluster::Bus bus_;
  std::unique_ptr<cluster::NodesFile> file_;
  wire::Timer timer_;
  std::atomic<cluster::Time> wake_at_ = 0;
  std::mutex inputs_mutex_;
  std::vector<Input> inputs_;
  /// For the first loop: a step waits at the gate.
  bool step_due_ = false;

  /// Slots whose keys are still to be dropped.
  std::vector<cluster::Slot> lost_;

  // What the engine was last made to follow.
  std::optional<cluster::NodeId> primary_;
  cluster::Time followed_at_ = 0;
  cluster::SlotSet served_;
  bool was_up_ = false;
  /// While writes are held for a failover: until when CLIENT PAUSE held them anyway.
  std::optional<Deadline> earlier_pause_;
};

}  // namespace seawall::backend
