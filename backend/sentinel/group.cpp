#include "backend/sentinel/group.h"

#include "backend/sentinel/sentinel.h"

namespace seawall::backend::sentinel {

Group::Group(Sentinel& owner, std::string_view its_name, Address primary, int64_t quorum)
    : sentinel(owner),
      name(its_name),
      options{.quorum = quorum,
              .down_after = timings().default_down_after,
              .failover_timeout = timings().default_failover_timeout},
      primary_(nodes_.emplace_back(std::make_unique<Node>(*this, std::move(primary))).get()),
      switched_(now()) {
  stir();
}

Millis Group::now() const { return sentinel.world.now(); }

const Timings& Group::timings() const { return sentinel.timings; }

bool Group::due(Millis time) {
  if (time <= now()) return true;
  wake_by(time);
  return false;
}

void Group::wake_by(Millis time) {
  if (time >= next_wake_) return;
  next_wake_ = time;
  sentinel.wake_by(time);
}

void Group::advance() {
  next_wake_ = for_ever;
  for_each_instance([](Instance& instance) { instance.watch(); });
  if (sentinel.is_tilted()) return;
  if (const auto epoch = election.advance()) failover_.emplace(*this, *epoch, false);
  if (!failover_) return correct_strays();
  if (!failover_->advance()) end_failover();
}

void Group::for_each_instance(const std::function<void(Instance&)>& visit) const {
  for (const auto& node : nodes_) visit(*node);
  for (const auto& fellow : fellows_) visit(*fellow);
}

Fellow* Group::find_fellow(std::string_view id) const {
  for (const auto& fellow : fellows_) {
    if (fellow->id == id) return fellow.get();
  }
  return nullptr;
}

Node* Group::meet_node(const Address& address) {
  for (const auto& node : nodes_) {
    if (node->address.matches(address)) return node.get();
  }
  if (nodes_.size() == max_members) return nullptr;
  Node& added = *nodes_.emplace_back(std::make_unique<Node>(*this, address));
  note("+slave", added);
  sentinel.save_soon();
  stir();
  return &added;
}

Fellow* Group::meet_fellow(const Address& address, std::string_view id) {
  Fellow* fellow = find_fellow(id);
  if (fellow && fellow->address.matches(address)) return fellow;
  if (fellow) {
    note("+sentinel-address-switch", *primary_,
         fmt::format(" ip {} port {} for {}", address.host, address.port, id));
    fellow->address = address;
    fellow->hang_up();
  } else {
    // A new id at a known address is the same sentinel, started without its file.
    std::erase_if(fellows_, [&](const auto& known) {
      if (known->address.matches(address)) note("+sentinel-invalid-addr", *known);
      return known->address.matches(address);
    });
    if (fellows_.size() == max_members) return nullptr;
    fellow = fellows_.emplace_back(std::make_unique<Fellow>(*this, address, id)).get();
    note("+sentinel", *fellow);
  }
  sentinel.save_soon();
  stir();
  return fellow;
}

void Group::reset() {
  end_failover();
  fellows_.clear();
  std::erase_if(nodes_, [](const auto& node) { return !node->is_primary(); });
  *nodes_.begin() = std::make_unique<Node>(*this, primary_->address);
  primary_ = nodes_.front().get();
  election.reset();
  warn("+reset-master", *primary_);
}

std::string Group::hello(Link& link) const {
  const Options& own = sentinel.options;
  const std::string host = own.announce_ip.empty() ? link.local_ip() : own.announce_ip;
  return Hello{.host = host,
               .port = static_cast<uint16_t>(own.announce_port ? own.announce_port : sentinel.port),
               .id = sentinel.id,
               .current_epoch = sentinel.current_epoch(),
               .group = name,
               .primary_host = sentinel.shown(primary_->address),
               .primary_port = primary_->address.port,
               .config_epoch = config_epoch}
      .text();
}

void Group::hear(const Hello& hello) {
  const auto sender = sentinel.locate(hello.host, hello.port);
  Fellow* const fellow = sender ? meet_fellow(*sender, hello.id) : nullptr;
  if (!fellow) return;
  fellow->last_hello = now();
  sentinel.learn_epoch(std::max(hello.current_epoch, hello.config_epoch), *this);
  if (hello.config_epoch <= config_epoch) return;
  const auto named = sentinel.locate(hello.primary_host, hello.primary_port);
  Node* const node = named ? meet_node(*named) : nullptr;
  if (!node) return;
  end_failover();
  if (node == primary_) {
    config_epoch = hello.config_epoch;
    return sentinel.save_soon();
  }
  warn("+config-update-from", *fellow);
  switch_to(*node, hello.config_epoch, "observer");
}

void Group::switch_to(Node& node, int64_t epoch, std::string_view role) {
  const Node& old = *std::exchange(primary_, &node);
  config_epoch = epoch;
  switched_ = now();
  election.reset();
  node.has_synced = false;
  for (const auto& each : nodes_) each->refresh();
  for_each_instance([](Instance& instance) { instance.send_hello_soon(); });
  stir();
  // If this fails the others still hold the new view, and tell it again after a restart.
  std::ignore = sentinel.save();
  const Words change{sentinel.shown(old.address), std::to_string(old.address.port),
                     sentinel.shown(node.address), std::to_string(node.address.port)};
  warn("+switch-master",
       fmt::format("{} {} {} {} {}", name, change[0], change[1], change[2], change[3]));
  note("+slave", old);
  if (options.reconfig_script.empty()) return;
  Words command{options.reconfig_script, name, std::string(role), "start"};
  command.insert(command.end(), change.begin(), change.end());
  sentinel.world.run_script(std::move(command));
}

Status Group::force_failover() {
  if (failover_ || election.is_standing()) return Error("INPROG Failover already in progress");
  if (!best_replica(*this, false)) return Error("NOGOODSLAVE No suitable replica to promote");
  const Result<int64_t> epoch = election.open_epoch();
  if (!epoch.ok()) return fail("ERR {}", epoch.message());
  failover_.emplace(*this, *epoch, true);
  return {};
}

void Group::end_failover() {
  failover_.reset();
  for (const auto& node : nodes_) node->progress = Node::Progress::none;
  stir();
}

/// A replica that follows the wrong node, or none, may know better than this sentinel. So that must
/// last long enough for a newer view to be heard, or for a leader to have done its work.
void Group::correct_strays() {
  const Node& primary = *primary_;
  if (!primary.is_usable() || !primary.report || !primary.report->is_primary) return;
  for (const auto& node : nodes_) {
    if (node->is_primary() || !node->is_usable() || !node->report || node->follows_primary()) {
      continue;
    }
    const bool leads = node->report->is_primary;
    const Millis since = std::max({node->role_since, node->steady_since, node->ordered, switched_,
                                   primary.steady_since, sentinel.trusted_since()});
    const Millis wait = leads ? 4 * timings().publish_period : options.failover_timeout;
    // Only a report from after the wait counts: another sentinel may have seen to it meanwhile.
    if (!due(since + wait)) continue;
    if (node->reported < since + wait) {
      if (node->is_fresh()) node->refresh();
      continue;
    }
    node->order_to_follow(&primary);
    note(leads ? "+convert-to-slave" : "+fix-slave-config", *node);
  }
}

std::string Group::describe(const Instance& instance) const {
  const auto place = [this](const Address& address) {
    return fmt::format("{} {}", sentinel.shown(address), address.port);
  };
  const std::string own =
      fmt::format("{} {} {}", instance.type(), instance.name(), place(instance.address));
  return &instance == primary_ ? own
                               : fmt::format("{} @ {} {}", own, name, place(primary_->address));
}

void Group::note(std::string_view event, const Instance& subject, std::string_view more) const {
  sentinel.world.announce(event, describe(subject).append(more));
}

void Group::warn(std::string_view event, const Instance& subject, std::string_view more) const {
  warn(event, describe(subject).append(more));
}

void Group::warn(std::string_view event, std::string_view text) const {
  sentinel.world.announce(event, text);
  if (options.notification_script.empty()) return;
  sentinel.world.run_script({options.notification_script, std::string(event), std::string(text)});
}

}  // namespace seawall::backend::sentinel
