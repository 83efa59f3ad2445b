#include "backend/cluster/cluster.h"

#include "backend/cluster/nodes_text.h"
#include "backend/cluster/routing.h"
#include "backend/cluster/slot_keys.h"
#include "backend/engine/engine.h"
#include "backend/engine/worker.h"
#include "backend/messaging/blocking.h"
#include "backend/messaging/subscribing.h"
#include "backend/replication/replication.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

using namespace std::chrono_literals;
using namespace cluster;

Time steady_time(wire::Clock::time_point time) { return time.time_since_epoch() / 1ms; }

int64_t main_port(const Config& config) {
  return config.tls_cluster ? config.tls_port : config.port;
}

int64_t bus_port(const Config& config) {
  const int64_t port = config.cluster.port;
  return port != 0 ? port : main_port(config) + Address::bus_port_offset;
}

/// `listening` is the bus's port, which stays when the clients' port is changed.
Setup setup_of(const Config& config, int64_t listening) {
  const ClusterConfig& told = config.cluster;
  const auto either = [](int64_t announced, int64_t real) {
    return static_cast<uint16_t>(announced != 0 ? announced : real);
  };
  const uint16_t plain = either(told.announce_port, config.port);
  Address address{told.announce_ip, plain, either(told.announce_bus_port, listening)};
  if (config.tls_cluster) {
    const bool as_main = told.announce_tls_port == 0 && told.announce_port != 0;
    address.port = as_main ? plain : either(told.announce_tls_port, config.tls_port);
    address.plain_port = as_main ? config.port : plain;
  }
  return {told, address, config.repl_ping_period * 1000};
}

/// The host and port to replicate from. An address that another node has taken must not be asked
/// for its data, so it gives way to one that nothing listens on.
std::pair<std::string, int64_t> source_of(const Node& primary, const Config& config) {
  if (primary.address.ip.empty()) return {"127.0.0.1", 0};
  return {primary.address.ip, port_for(primary.address, config.tls_replication)};
}

}  // namespace

Result<std::shared_ptr<Cluster>> Cluster::open(Engine& engine) {
  Config& config = engine.config();
  if (config.is_replica()) return Error("replicaof is not allowed with cluster-enabled");
  if (main_port(config) == 0) {
    return fail("cluster-enabled needs a {}", config.tls_cluster ? "tls-port" : "port");
  }
  if (bus_port(config) > UINT16_MAX) {
    return fail("the cluster bus would need port {}: set cluster-port, or a port below {}",
                bus_port(config), UINT16_MAX + 1 - Address::bus_port_offset);
  }
  auto file = TRY(NodesFile::open(config.cluster.file));
  auto view = TRY(file->read());
  const auto node = std::make_shared<Cluster>(engine, std::move(file), std::move(view));
  TRY(node->bus_.load_certificates(config));
  TRY(node->bus_.listen(config, node->bus_port_));
  TRY(node->save_now());
  if (const Node* primary = node->view().me().primary) {
    std::tie(config.primary_host, config.primary_port) = source_of(*primary, config);
  }
  engine.server().settings().mode = "cluster";
  log::info("this is cluster node {}", node->view().me().id.text());
  return node;
}

Cluster::Cluster(Engine& engine, std::unique_ptr<NodesFile> file, std::optional<View> view)
    : engine_(engine),
      bus_port_(static_cast<uint16_t>(bus_port(engine.config()))),
      clock_offset_(std::chrono::system_clock::now().time_since_epoch() / 1ms -
                    steady_time(wire::Clock::now())),
      machine_(std::move(view), setup_of(engine.config(), bus_port_), random_bits()),
      bus_(engine.server(), *this),
      file_(std::move(file)),
      timer_(engine.server().loop(0)) {
  file_->on_saved = [this](uint64_t version) { bus_.saved(version); };
}

// Keys must not be left where no client is sent and no tool looks.
Status Cluster::start(Context& ctx) {
  if (view().me().is_replica) return {};
  for (uint32_t db = 1; db < ctx.keyspace.databases(); ++db) {
    if (ctx.keyspace.count(db).keys > 0) {
      return fail("the data has keys in database {}, and a cluster has only database 0", db);
    }
  }
  SlotSet ownerless;
  slots_with_keys(ctx).without(view().me().slots).for_each([&](Slot slot) {
    const Node* owner = view().owner(slot);
    if (!owner) ownerless.add(slot);
    if (owner && !view().importing.contains(slot)) machine_.mark_importing(slot, owner);
  });
  if (ownerless.empty()) return {};
  log::warning("taking {} slots that have keys here and no owner", ownerless.size());
  machine_.take_slots(ownerless);
  return {};
}

Time Cluster::time_of(const Context& ctx) const {
  return steady_time(ctx.worker.loop.now()) + clock_offset_;
}

void Cluster::tend(Context& ctx) {
  bus_.configure(ctx.config);
  begin(ctx);
  machine_.configure(setup_of(ctx.config, bus_port_));
  settle();
  follow_machine(ctx);
}

Status Cluster::order(Context& ctx, const std::function<Status(Machine&)>& change) {
  begin(ctx);
  Status status = change(machine_);
  const bool saves = settle();
  follow_machine(ctx);
  if (!saves) return status;
  ctx.client.hold_output();
  file_->after_attempt([client = ctx.client.shared_from_this()](const Status& /*saved*/) {
    client->loop().post([client] { client->release_output(); });
  });
  return status;
}

void Cluster::keep_in_touch(Context& ctx) {
  const std::vector<Input> inputs = take_inputs();
  if (inputs.empty()) return;
  begin(ctx);
  for (const Input& input : inputs) input();
  settle();
}

Status Cluster::save_now() {
  file_->save(write_nodes_file(view()), true);
  return file_->flush();
}

void Cluster::publish(Topic topic, std::string_view channel, std::string_view payload) {
  const bool to_all = topic == Topic::channel;
  const Node* const shard = &view().my_shard();
  std::vector<LinkId> links;
  for (const auto& [id, node] : view()) {
    if (node.outbound != 0 && !node.in_handshake &&
        (to_all || &node == shard || node.primary == shard)) {
      links.push_back(node.outbound);
    }
  }
  if (links.empty()) return;
  Message message = machine_.header(to_all ? Message::Type::publish : Message::Type::shard_publish);
  message.channel = channel;
  message.payload = payload;
  bus_.send(std::move(links), message);
}

void Cluster::accepted(std::string remote_ip, std::string local_ip,
                       std::function<void(LinkId)> named) {
  step_soon(
      [this, remote = std::move(remote_ip), local = std::move(local_ip), named = std::move(named)] {
        engine_.server().loop(0).post([named, id = machine_.accept(remote, local)] { named(id); });
      });
}

void Cluster::received(const std::shared_ptr<BusLink>& link) {
  const std::vector<Message>& messages = link->messages();
  if (!engine_.busy_error() &&
      std::all_of(messages.begin(), messages.end(), std::mem_fn(&Message::is_publication))) {
    return engine_.run_shared(*engine_.workers().front()->housekeeper, [this, link](Context&) {
      for (const Message& message : link->messages()) deliver(message);
      link->read_on();
    });
  }
  step_soon([this, link] {
    for (const Message& message : link->messages()) {
      // A manual failover must not begin while a script has writes that no replica has seen.
      if (message.type == Message::Type::pause_request && engine_.busy_error()) continue;
      message.is_publication() ? deliver(message) : machine_.receive(link->id(), message);
    }
    engine_.server().loop(0).post([link] { link->read_on(); });
  });
}

void Cluster::deliver(const Message& publication) {
  if (!view().find(publication.sender)) return;
  const bool to_all = publication.type == Message::Type::publish;
  engine_.pubsub().publish(to_all ? Topic::channel : Topic::shard_channel, publication.channel,
                           publication.payload);
}

void Cluster::lost(LinkId id) {
  step_soon([this, id] { machine_.link_lost(id); });
}

void Cluster::step_soon(Input input) {
  {
    const std::lock_guard lock(inputs_mutex_);
    inputs_.push_back(std::move(input));
  }
  if (std::exchange(step_due_, true)) return;
  engine_.run_alone(*engine_.workers().front()->housekeeper, [this](Context& ctx) {
    step_due_ = false;
    keep_in_touch(ctx);
    follow_machine(ctx);
  });
}

std::vector<Cluster::Input> Cluster::take_inputs() {
  const std::lock_guard lock(inputs_mutex_);
  return std::exchange(inputs_, {});
}

void Cluster::begin(Context& ctx) {
  Replication& replication = engine_.replication();
  ctx.worker.loop.refresh_time();
  if (primary_ && replication.is_following()) followed_at_ = time_of(ctx);
  if (replication.is_loading()) followed_at_ = 0;
  const std::optional<Position> position = replication.position();
  machine_.begin({.now = time_of(ctx),
                  .offset = position ? position->offset : 0,
                  .followed_at = followed_at_,
                  .cannot_lead = replication.is_loading() || engine_.busy_error()});
}

bool Cluster::settle() {
  const Actions actions = machine_.settle();
  for (const std::string& event : actions.events) log::info("cluster: {}", event);
  const bool urgent = actions.save == Actions::Save::first;
  const uint64_t version =
      actions.save == Actions::Save::no ? 0 : file_->save(write_nodes_file(view()), urgent);
  bus_.carry_out(actions, urgent ? version : 0);
  wake_at(actions.wake_at);
  lost_.insert(lost_.end(), actions.lost.begin(), actions.lost.end());
  return version != 0;
}

void Cluster::follow_machine(Context& ctx) {
  for (const Slot slot : std::exchange(lost_, {})) drop_keys(ctx, slot);
  turn_clients_away(ctx);
  pause_writes(ctx);
  take_role(ctx);
}

void Cluster::wake_at(Time time) {
  if (wake_at_.exchange(time) == time) return;
  engine_.server().loop(0).post([this] {
    const Time delay = wake_at_ - clock_offset_ - steady_time(wire::Clock::now());
    timer_.after(delay * 1ms, [this] { step_soon([] {}); });
  });
}

void Cluster::drop_keys(Context& ctx, Slot slot) {
  const std::vector<std::string> keys = keys_in_slot(ctx, slot, SIZE_MAX);
  if (keys.empty()) return;
  log::warning("cluster: slot {} has gone to another node; deleting its {} keys", slot,
               keys.size());
  for (const std::string& key : keys) {
    if (ctx.erase(key)) ctx.log_as({"DEL", key});
  }
}

void Cluster::turn_clients_away(Context& ctx) {
  const SlotSet& served = view().my_shard().slots;
  const bool up = machine_.is_up();
  const bool steps_down = view().me().is_replica && !primary_;
  if (served == served_ && up == was_up_ && !steps_down) return;
  const SlotSet gone = std::exchange(served_, served).without(served);
  was_up_ = up;
  for (const auto& client : engine_.server().clients().all()) {
    if (const auto request = parked_request(*client)) {
      const std::string error = objection_to_waiting(ctx, *client, *request);
      if (!error.empty()) interrupt_wait(ctx, *client, error);
    }
    if (client->activity.shard_channels == 0 || gone.empty()) continue;
    client->loop().post([&pubsub = engine_.pubsub(), client, gone] {
      leave_shard_channels(pubsub, *client,
                           [&](std::string_view name) { return gone.has(wire::slot_of(name)); });
    });
  }
}

// The pause also stops expiry and the pings to replicas, which would move the offset.
void Cluster::pause_writes(Context& ctx) {
  Pause& pause = engine_.pause();
  if (machine_.holds_writes()) {
    if (!earlier_pause_) earlier_pause_ = pause.until;
    pause = {never, pause.reads_too && ctx.now < *earlier_pause_};
  } else if (earlier_pause_) {
    pause.until = *std::exchange(earlier_pause_, std::nullopt);
    engine_.release_paused();
  }
}

void Cluster::take_role(Context& ctx) {
  Replication& replication = engine_.replication();
  // A load cannot be left halfway; its end brings another step.
  if (replication.is_loading()) return;
  const Node* primary = view().me().primary;
  const auto id = primary ? std::optional(primary->id) : std::nullopt;
  if (std::exchange(primary_, id) != id) followed_at_ = 0;
  if (primary) {
    auto [host, port] = source_of(*primary, ctx.config);
    if (host == ctx.config.primary_host && port == ctx.config.primary_port) return;
    replication.become_replica(ctx, std::move(host), port);
  } else if (ctx.config.is_replica()) {
    replication.become_primary(ctx);
  } else {
    return;
  }
  engine_.tend(ctx);
}

}  // namespace seawall::backend
