#include "backend/sentinel/node.h"

#include "backend/sentinel/sentinel.h"

namespace seawall::backend::sentinel {
namespace {

/// A primary is pinged this many times in `down-after-milliseconds`. The time from its freezing to
/// the next ping adds to a failover.
constexpr Millis pings_before_down = 10;
constexpr Millis shortest_period = 10;
constexpr Millis info_period_in_trouble = 1000;
constexpr Millis info_period_under_orders = 100;

}  // namespace

bool Node::is_primary() const { return this == &group_.primary(); }

bool Node::follows_primary() const {
  if (!report || report->is_primary) return false;
  const Address& primary = group_.primary().address;
  if (primary.matches(report->primary_host, report->primary_port)) return true;
  const auto named = group_.sentinel.locate(report->primary_host, primary.port);
  return report->primary_port == primary.port && named && named->matches(primary);
}

std::string Node::name() const {
  if (is_primary()) return group_.name;
  const std::string& host = group_.sentinel.shown(address);
  return host.find(':') == host.npos ? fmt::format("{}:{}", host, address.port)
                                     : fmt::format("[{}]:{}", host, address.port);
}

std::pair<std::string_view, std::string_view> Node::login() const {
  return {group_.options.user, group_.options.password};
}

std::string_view Node::name_for(std::string_view command) const {
  const auto found = group_.options.renamed.find(command);
  return found == group_.options.renamed.end() ? command : found->second;
}

Millis Node::ping_period() const {
  const Millis brisk = std::max(group_.options.down_after / pings_before_down, shortest_period);
  return std::min(Instance::ping_period(), is_primary() && !is_down() ? brisk : for_ever);
}

Millis Node::info_period() const {
  if (progress == Progress::sent || progress == Progress::syncing) return info_period_under_orders;
  const bool in_trouble =
      !report || group_.primary().is_down() || (!is_primary() && !report->link_up);
  return std::min(group_.timings().info_period,
                  std::max(info_period_in_trouble, in_trouble ? 0 : group_.options.down_after));
}

void Node::hang_up() {
  Instance::hang_up();
  unsubscribe();
  awaits_info_ = false;
  info_asked_ = next_subscription_ = -for_ever;
}

void Node::follow_up() {
  if (!awaits_info_ && group_.due(info_asked_ + info_period())) refresh();
  // Its own hellos come back, so a silent subscription is a dead one.
  if (subscription_ && group_.due(last_message_ + 3 * group_.timings().publish_period)) {
    unsubscribe();
  }
  if (!subscription_ && group_.due(next_subscription_)) subscribe();
}

void Node::refresh() {
  reports_wanted_ = ++reports_asked_;
  if (!is_connected()) return;
  awaits_info_ = true;
  info_asked_ = group_.now();
  ask({"INFO"}, [this, number = reports_asked_](const wire::Value& reply) {
    awaits_info_ = number < reports_asked_;
    group_.stir();
    std::optional<Report> parsed = Report::parse(reply.text, report.value_or(Report()));
    if (!parsed) return;
    reports_read_ = number;
    info = reply.text;
    take_report(std::move(*parsed));
  });
}

void Node::take_report(Report fresh) {
  reported = group_.now();
  const std::optional<Report> old = std::exchange(report, std::move(fresh));
  if (old && old->run_id != report->run_id) {
    group_.note("+reboot", *this);
    has_synced = false;
    if (is_loading_) loading_since_restart_ = reported;
  }
  if (!old || old->primary_host != report->primary_host ||
      old->primary_port != report->primary_port) {
    role_since = reported;
  }
  if (old && old->is_primary != report->is_primary) {
    group_.note(
        report->is_primary == is_primary() ? "+role-change" : "-role-change", *this,
        report->is_primary ? " new reported role is master" : " new reported role is slave");
  }
  if (!report->is_primary)
    has_synced = (has_synced || follows_primary()) && report->link_down_for >= 0;
  if (!is_primary() || !report->is_primary) return;
  for (const auto& [host, port] : report->replicas) {
    if (const auto replica = group_.sentinel.locate(host, port)) group_.meet_node(*replica);
  }
}

void Node::order_to_follow(const Node* primary) {
  ordered = group_.now();
  ask({"MULTI"});
  // Redis's sentinels use the older name, and ACLs and renamed commands are written for it.
  primary ? ask({"SLAVEOF", group_.sentinel.shown(primary->address),
                 std::to_string(primary->address.port)})
          : ask({"SLAVEOF", "NO", "ONE"});
  ask({"CONFIG", "REWRITE"});
  ask({"CLIENT", "KILL", "TYPE", "normal"});
  ask({"CLIENT", "KILL", "TYPE", "pubsub"});
  ask({"EXEC"}, [this](const wire::Value& reply) {
    const wire::Value& outcome = reply.items.empty() ? reply : reply.items[0];
    if (outcome.is_error()) group_.warn("-slaveof-refused", *this, " #" + outcome.text);
  });
  refresh();
}

void Node::subscribe() {
  last_message_ = group_.now();
  next_subscription_ = last_message_ + Instance::ping_period();
  subscription_ = open("pubsub");
  subscription_->on_lost = [this] { unsubscribe(); };
  subscription_->on_message = [this](const wire::Value& message) {
    last_message_ = group_.now();
    if (message.items.size() == 3) group_.sentinel.hear(message.items[2].text);
  };
  ask(subscription_.get(), {"SUBSCRIBE", hello_channel}, [this](const wire::Value& reply) {
    subscribed_ = true;
    if (reply.is_error()) unsubscribe();
  });
}

void Node::unsubscribe() {
  subscription_.reset();
  subscribed_ = false;
  group_.stir();
}

void Node::on_pong(const wire::Value& reply) {
  is_loading_ = reply.text.starts_with("LOADING");
  if (!is_loading_) loading_since_restart_.reset();
  const bool is_stuck = reply.text.starts_with("BUSY") && is_down();
  if (is_stuck && !has_killed_script_) ask({"SCRIPT", "KILL"});
  has_killed_script_ = is_stuck;
}

bool Node::is_unfit() {
  if (!is_primary()) return false;
  const GroupOptions& options = group_.options;
  // The wait leaves time to hear of a failover that has made it a replica.
  if (report && !report->is_primary &&
      group_.due(std::max(role_since, group_.switched()) + options.down_after +
                 2 * group_.timings().info_period)) {
    return true;
  }
  return options.reboot_down_after > 0 && loading_since_restart_ &&
         group_.due(*loading_since_restart_ + options.reboot_down_after);
}

}  // namespace seawall::backend::sentinel
