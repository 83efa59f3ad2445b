// How a replica takes its primary's place: by the votes of most voters, in an epoch of its own.

#include "backend/cluster/machine.h"

namespace seawall::backend::cluster {
namespace {

constexpr Time handover_time = 5000;
/// The primary holds its writes a little longer, for the news of a last-moment win to reach it.
constexpr Time pause_time = handover_time + 1000;
constexpr Time offset_poll = 2;
/// Longer than a Redis replica of the first rank waits.
constexpr Time delay_a_rank = 1250;
constexpr Time delay_a_shard = 100;
constexpr Time shortest_election = 500;

}  // namespace

void Machine::consider_vote(const Node& candidate, const Message& request) {
  Node* primary = candidate.primary;
  if (election_.epoch != 0 && request.current_epoch >= election_.epoch && primary != me().primary &&
      !election_.is_repeat) {
    // Another shard's election has overtaken this one, which is worth one early repeat.
    election_.ends_at = election_.retry_at = std::min(election_.ends_at, now_ + delay_a_shard);
    election_.was_overtaken = true;
  }
  if (!me().is_voter()) return;
  const char* const objection =
      request.current_epoch < view_.current_epoch    ? "the epoch is over"
      : view_.last_vote_epoch >= view_.current_epoch ? "this node has voted in it"
      : !primary || request.primary != primary->id   ? "it is not known as that node's replica"
      : !primary->failed && !request.manual          ? "its primary has not failed"
      : now_ < primary->no_votes_until && primary->successor != candidate.id
          ? "another replica of that primary has just had the vote"
      : !newer_owners(request).empty() ? "its slots have a newer owner"
                                       : nullptr;
  if (objection) {
    return note("no vote for {} in epoch {}: {}", candidate.id.text(), request.current_epoch,
                objection);
  }
  view_.last_vote_epoch = view_.current_epoch;
  primary->successor = candidate.id;
  primary->no_votes_until = now_ + 2 * timeout();
  save(Actions::Save::first);
  note("voted for {} in epoch {}", candidate.id.text(), view_.current_epoch);
  send(candidate.outbound != 0 && candidate.connected ? candidate.outbound : candidate.inbound,
       header(Type::vote));
}

void Machine::hear_vote(const Node& voter, const Message& vote) {
  if (voter.is_voter() && vote.current_epoch == election_.epoch && now_ < election_.ends_at) {
    election_.votes.insert(voter.id);
  }
}

void Machine::pause_for(LinkId id, const Node& replica) {
  if (replica.primary != &me()) return;
  pause_end_ = now_ + pause_time;
  note("holding writes for {} to take over", replica.id.text());
  send(id, heartbeat(Type::ping));
}

Status Machine::fail_over(Failover how) {
  const Node* primary = me().primary;
  if (!primary) return Error("ERR You should send CLUSTER FAILOVER to a replica");
  if (how == Failover::in_step && (primary->failed || primary->outbound == 0)) {
    return Error("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE");
  }
  election_ = {};
  handover_ = {.ends_at = now_ + handover_time};
  switch (how) {
    case Failover::in_step: send(primary->outbound, header(Type::pause_request)); break;
    case Failover::force: handover_.offset = 0; break;
    case Failover::takeover: lead(begin_epoch()); break;
  }
  return {};
}

bool Machine::handover_is_ready() {
  if (handover_.ends_at == 0) return false;
  if (due(handover_.ends_at)) {
    note("the manual failover has timed out");
    handover_ = {};
    election_ = {};
  }
  if (!handover_.offset) return false;
  if (facts_.offset < *handover_.offset) due(now_ + offset_poll);
  return facts_.offset >= *handover_.offset;
}

/// A replica whose copy is old, or was never made, would lose much by taking over.
bool Machine::may_stand() const {
  const int64_t factor = setup_.config.replica_validity_factor;
  if (setup_.config.replica_no_failover) return false;
  const Time age = now_ - facts_.followed_at - timeout() - setup_.replication_ping;
  return factor == 0 || (facts_.followed_at != 0 && age / factor <= timeout());
}

// The best replica asks at once. Those behind it, and those of other failed primaries, take turns,
// since of two that ask at once, one may fall short.
Time Machine::election_delay() const {
  const Node& myself = view_.me();
  Time delay = 0;
  for (const auto& [id, node] : view_) {
    if (node.primary == myself.primary && node.is_working() && !node.never_fails_over &&
        (node.offset > myself.offset || (node.offset == myself.offset && id < myself.id))) {
      delay += delay_a_rank;
    }
    const bool is_silent = node.asked_at != 0 && now_ > node.asked_at + timeout() / 2;
    if (node.is_voter() && (node.failed || is_silent) && id < myself.primary->id) {
      delay += delay_a_shard;
    }
  }
  return delay;
}

// One vote for each voter is not enough to give an epoch one winner: a primary that does not know
// yet that it has been replaced votes, and so does its successor. So the nodes share the epochs
// out.
Epoch Machine::begin_epoch() {
  Epoch members = 0;
  Epoch mine = 0;
  for (const auto& [id, node] : view_) {
    if (&node == &me()) mine = members;
    members += !node.in_handshake;
  }
  do {
    ++view_.current_epoch;
  } while (view_.current_epoch % members != mine);
  return view_.current_epoch;
}

void Machine::run_election() {
  const bool manual = handover_is_ready();
  const Node* primary = me().primary;
  if (!primary || !primary->is_voter() || facts_.cannot_lead) return;
  if (!manual && !(primary->failed && may_stand())) return;
  if (election_.epoch != 0 && !due(election_.ends_at)) {
    if (election_.votes.size() >= view_.quorum()) lead(election_.epoch);
    return;
  }
  if (!manual &&
      !due(std::max({primary->failed_at, election_.retry_at, epoch_began_at_}) + election_delay()))
    return;
  // For two node timeouts, a voter gives no other replica of this primary its vote.
  const Time ends_at = now_ + std::max(2 * timeout(), shortest_election);
  const auto jitter = static_cast<Time>(random_() % delay_a_rank);
  election_ = {.epoch = begin_epoch(),
               .ends_at = ends_at,
               .retry_at = ends_at + delay_a_shard + jitter,
               .is_repeat = election_.was_overtaken};
  due(ends_at);
  save(Actions::Save::soon);
  note("asking for votes in epoch {}, at offset {}", election_.epoch, facts_.offset);
  Message request = header(Type::vote_request);
  request.manual = manual;
  broadcast(std::move(request));
}

void Machine::lead(Epoch epoch) {
  Node& old = *std::exchange(me().primary, nullptr);
  note("taking over from {} in epoch {}", old.id.text(), epoch);
  old.slots.without(old.disowned).for_each([this](Slot slot) { view_.assign(slot, &me()); });
  me().is_replica = false;
  me().config_epoch = epoch;
  election_ = {};
  handover_ = {};
  was_away_ = false;
  rejoin_at_ = 0;
  claim_changed();
}

void Machine::follow(Node& primary) {
  note("following {} at {}:{}", primary.id.text(), primary.address.ip, primary.address.port);
  me().is_replica = true;
  me().primary = &primary;
  primary.deserves_replica = true;
  view_.migrating.clear();
  view_.importing.clear();
  // The primary's snapshot replaces all keys.
  actions_.lost.clear();
  // The host's facts are about the primary before.
  facts_.followed_at = 0;
  election_ = {};
  handover_ = {};
  pause_end_ = 0;
  claim_changed();
}

}  // namespace seawall::backend::cluster
