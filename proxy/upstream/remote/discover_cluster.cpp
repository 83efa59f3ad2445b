#include <algorithm>
#include <set>

#include "proxy/upstream/remote/discovery.h"
#include "wire/commands/slot.h"
#include "wire/log.h"
#include "wire/numbers.h"
#include "wire/text.h"

namespace seawall::proxy::remote {
namespace {

/// While all is calm, each node is asked at one poll in this many.
constexpr uint64_t calm_polls = 20;
/// Otherwise this many are asked at each, in turn.
constexpr size_t asked_when_urgent = 8;

/// One line of CLUSTER NODES.
struct Member {
  Address address;
  /// Empty for a primary.
  std::string primary_id;
  int64_t epoch = 0;
  std::vector<std::pair<uint16_t, uint16_t>> slots;
  bool myself = false;
  bool moves_slots = false;
};

std::optional<Member> read_member(const Views& fields, const Address& speaker) {
  constexpr size_t first_slot_field = 8;
  if (fields.size() < first_slot_field) return std::nullopt;
  const auto flagged = [&](std::string_view flag) { return fields[2].find(flag) != flag.npos; };
  const std::string_view endpoint = fields[1].substr(0, fields[1].find('@'));
  const size_t colon = endpoint.rfind(':');
  const auto port = wire::parse_integer(endpoint.substr(colon + 1));
  if (!port || colon == endpoint.npos || flagged("handshake") || flagged("noaddr")) {
    return std::nullopt;
  }
  Member member{.address = {std::string(endpoint.substr(0, colon)), static_cast<uint16_t>(*port)},
                .primary_id = std::string(fields[3] == "-" ? "" : fields[3]),
                .epoch = wire::parse_integer(fields[6]).value_or(0),
                .myself = flagged("myself")};
  // A node that has met no other does not know its own address.
  if (member.address.host.empty()) member.address.host = speaker.host;
  for (size_t at = first_slot_field; at < fields.size(); ++at) {
    const size_t dash = fields[at].find('-');
    const auto first = wire::parse_integer(fields[at].substr(0, dash));
    const auto last = wire::parse_integer(fields[at].substr(dash + 1));
    member.moves_slots |= fields[at].starts_with('[');
    if (first && last && *last < wire::slot_count) member.slots.emplace_back(*first, *last);
  }
  return member;
}

/// Nodes hear of a change at different times. So each is believed about itself, and about another
/// only if that is news or the other is silent; and a slot goes to the claim with the highest
/// epoch.
class Cluster final : public Discovery {
 public:
  Cluster(Shared& shared, Probes& probes) : shared_(shared), probes_(probes) {}

  void poll(bool urgent) override {
    const size_t nodes = probes_.all().size();
    const uint64_t period = urgent || members_.empty() ? 1 + nodes / asked_when_urgent : calm_polls;
    uint64_t turn = ++polls_;
    for (auto& entry : probes_.all()) {
      if (++turn % period != 0 || entry.second.peer().unanswered() > 1) continue;
      entry.second.peer().ask({"CLUSTER", "NODES"},
                              [this, speaker = entry.first](const Result<wire::Value>& reply) {
                                if (reply.ok()) hear(*reply, speaker);
                              });
    }
  }

  Layout layout() override {
    Layout layout{.others = shared_.config.nodes};
    std::vector<const Entry*> owners(wire::slot_count);
    for (const Entry& entry : members_) {
      const Member& member = entry.second;
      layout.others.push_back(member.address);
      // A replica knows nothing of the keys that have already left its primary.
      if (member.moves_slots && shared_.uses_replicas) shared_.marks->touch_every_key();
      for (const auto& range : member.slots) {
        for (size_t slot = range.first; slot <= range.second; ++slot) {
          if (!owners[slot] || owners[slot]->second.epoch < member.epoch) owners[slot] = &entry;
        }
      }
    }
    std::map<const Entry*, uint16_t> shards{{nullptr, Layout::no_shard}};
    for (uint16_t slot = 0; slot < wire::slot_count; ++slot) {
      const auto [shard, added] = shards.try_emplace(owners[slot], layout.shards.size());
      if (added) layout.shards.push_back(shard_of(*owners[slot], slot));
      layout.shard_of_slot.push_back(shard->second);
    }
    if (std::count(owners.begin(), owners.end(), nullptr) > 0) shared_.topology_in_doubt = true;
    return layout;
  }

 private:
  using Members = std::map<std::string, Member, std::less<>>;
  using Entry = Members::value_type;

  Layout::Shard shard_of(const Entry& primary, uint16_t first_slot) const {
    Layout::Shard shard{.primary = primary.second.address, .first_slot = first_slot};
    for (const Entry& entry : members_) {
      if (entry.second.primary_id == primary.first) shard.replicas.push_back(entry.second.address);
    }
    return shard;
  }

  void hear(const wire::Value& reply, const Address& speaker) {
    if (reply.is_error()) {
      if (std::exchange(refusal_, reply.text) == reply.text) return;
      return log::warning("Backend node {} refuses CLUSTER NODES: {}", speaker.text(), reply.text);
    }
    std::set<std::string_view> named;
    for (const std::string_view line : wire::split(reply.text, "\r\n")) {
      const Views fields = wire::split(line, " ");
      std::optional<Member> member = read_member(fields, speaker);
      if (!member) continue;
      named.insert(fields[0]);
      learn(std::string(fields[0]), std::move(*member));
    }
    std::erase_if(members_, [&](const Entry& entry) {
      return !named.contains(entry.first) && entry.second.slots.empty();
    });
  }

  void learn(const std::string& id, Member member) {
    // A node that was wiped comes back under a new id, and its old one claims nothing.
    if (member.myself) {
      std::erase_if(members_, [&](const Entry& entry) {
        return entry.first != id && entry.second.address == member.address;
      });
    }
    const auto known = members_.find(id);
    if (known == members_.end() || member.myself || member.epoch > known->second.epoch ||
        (member.epoch == known->second.epoch && probes_.at(known->second.address).is_down())) {
      members_[id] = std::move(member);
    }
  }

  Shared& shared_;
  Probes& probes_;
  Members members_;
  uint64_t polls_ = 0;
  std::string refusal_;
};

}  // namespace

std::unique_ptr<Discovery> discover_cluster(Shared& shared, Probes& probes) {
  return std::make_unique<Cluster>(shared, probes);
}

}  // namespace seawall::proxy::remote
