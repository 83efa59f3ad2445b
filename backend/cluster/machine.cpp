// A step of the machine, and where each message goes.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

constexpr Time longest_sleep = 1000;

}  // namespace

Machine::Machine(std::optional<View> view, const Setup& setup, uint64_t seed)
    : random_(seed), view_(view ? std::move(*view) : View(random_id())) {
  was_away_ = me().is_voter() && view_.size() > 1;
  configure(setup);
  claim_changed();
}

NodeId Machine::random_id() {
  NodeId id;
  for (char& digit : id.digits) digit = "0123456789abcdef"[random_() % 16];
  return id;
}

void Machine::configure(const Setup& setup) {
  Address address = setup.address;
  // Unless it is set, the ip is what other nodes' connections show.
  if (address.ip.empty() && setup_.address.ip.empty()) address.ip = me().address.ip;
  // What was asked under the old timeout is not judged by the new.
  if (setup.config.node_timeout != setup_.config.node_timeout) resumed_at_ = now_;
  setup_ = setup;
  const auto told =
      std::tie(address, setup.config.announce_hostname, setup.config.replica_no_failover);
  auto known = std::tie(me().address, me().hostname, me().never_fails_over);
  if (known == told) return;
  known = told;
  claim_changed();
}

void Machine::begin(const Facts& facts) {
  facts_ = facts;
  now_ = std::max(now_, facts.now);
  me().offset = facts.offset;
  if (now_ > wake_at_ + timeout() / 2) resumed_at_ = now_;
}

Actions Machine::settle() {
  wake_at_ = now_ + longest_sleep;
  tend_links();
  for (auto& [id, node] : view_) {
    if (&node != &me() && !node.in_handshake) watch(node);
  }
  // A replica of a replica is not part of any shard.
  if (Node* above = me().primary ? me().primary->primary : nullptr; above && !above->is_replica) {
    follow(*above);
  }
  run_election();
  if (pause_end_ != 0 && due(pause_end_)) {
    pause_end_ = 0;
    note("the replica has not taken over in time, so writes go on");
  }
  judge_cluster();
  adopt_orphan();
  if (std::exchange(to_announce_, false)) broadcast(heartbeat(Type::pong));
  actions_.wake_at = wake_at_;
  return std::exchange(actions_, {});
}

bool Machine::due(Time time) {
  if (time > now_) wake_at_ = std::min(wake_at_, time);
  return time <= now_;
}

void Machine::claim_changed() {
  save(Actions::Save::first);
  to_announce_ = true;
}

Message Machine::header(Type type) const {
  const Node& myself = view_.me();
  const Node& shard = view_.my_shard();
  return {.type = type,
          .sender = myself.id,
          .address = setup_.address,
          .flags = flags_of(myself, view_),
          .primary = myself.primary ? std::optional(shard.id) : std::nullopt,
          .current_epoch = view_.current_epoch,
          .config_epoch = shard.config_epoch,
          .slots = shard.slots,
          .offset = myself.offset,
          .cluster_is_down = !up_,
          .paused = holds_writes()};
}

void Machine::send(LinkId link, Message message) {
  if (link != 0) actions_.sends.push_back({{link}, std::make_shared<Message>(std::move(message))});
}

void Machine::receive(LinkId id, const Message& message) {
  Node* sender = identify(id, message);
  const auto link = links_.find(id);
  if (link == links_.end()) return;
  const bool asks = message.type == Type::ping || message.type == Type::meet;
  if (asks && link->second.inbound) learn_addresses(link->second, sender, message);
  if (!sender) {
    // Only an operator's MEET makes a stranger worth listening to.
    if (message.type == Type::meet) hear_gossip(nullptr, message);
    if (asks) send(id, heartbeat(Type::pong));
    return;
  }
  sender->heard_at = now_;
  sender->offset = message.offset;
  if (std::exchange(sender->suspected, false)) {
    sender->news_until = now_ + timeout();
    // A connection that was begun during its silence may take long to get through.
    if (link->second.inbound) close(sender->outbound);
  }
  if (message.current_epoch > view_.current_epoch) {
    view_.current_epoch = message.current_epoch;
    epoch_began_at_ = now_;
    save(Actions::Save::soon);
  }
  if (message.is_heartbeat()) hear_heartbeat(id, *sender, message);
  if (asks) send(id, heartbeat(Type::pong));

  Node* subject = view_.find(message.subject);
  if (subject == &me() || (subject && subject->in_handshake)) return;
  switch (message.type) {
    case Type::fail:
      // Its replicas pass the news on, so that no voter gets their requests without it.
      if (subject && !subject->failed) mark_failed(*subject, subject == me().primary);
      break;
    case Type::update:
      if (subject) hear_of_claim(*subject, message.subject_epoch, message.subject_slots);
      break;
    case Type::vote_request: consider_vote(*sender, message); break;
    case Type::vote: hear_vote(*sender, message); break;
    case Type::pause_request: pause_for(id, *sender); break;
    default: break;
  }
}

}  // namespace seawall::backend::cluster
