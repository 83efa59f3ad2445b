#include "backend/sentinel/records.h"

#include "backend/sentinel/sentinel.h"
#include "wire/reply_map.h"

namespace seawall::backend::sentinel {
namespace {

/// Some clients find a field by its position, so the order is Redis's.
class Record {
 public:
  Record(const Group& group, wire::Reply& out) : group_(group), fields_(out) {}

  template <class T>
  void add(std::string_view name, const T& value) {
    fields_.add(name).bulk(fmt::format("{}", value));
  }
  void add_age(std::string_view name, Millis since) { add(name, group_.now() - since); }

  void add_identity(const Instance& instance, std::string_view run_id, std::string_view flags) {
    add("name", instance.name());
    add("ip", group_.sentinel.shown(instance.address));
    add("port", instance.address.port);
    add("runid", run_id);
    add("flags", fmt::format("{}{}", instance.is_down() ? "s_down," : "", flags));
    add("link-pending-commands", instance.unanswered());
    add("link-refcount", 1);
  }

  void add_health(const Instance& instance) {
    add_age("last-ping-sent", instance.doubted_since.value_or(group_.now()));
    add_age("last-ok-ping-reply", instance.last_good_reply);
    add_age("last-ping-reply", instance.last_reply);
    if (instance.down_since) add_age("s-down-time", *instance.down_since);
    if (&instance == &group_.primary() && group_.election.agreed_since) {
      add_age("o-down-time", *group_.election.agreed_since);
    }
    add("down-after-milliseconds", group_.options.down_after);
  }

 private:
  const Group& group_;
  wire::ReplyMap fields_;
};

std::string flags_of(const Group& group, const Node& node) {
  constexpr std::array progress{"", ",reconf_sent", ",reconf_inprog", ",reconf_done"};
  const Failover* const failover = group.failover();
  std::string flags = node.is_primary() && group.election.agreed_since ? "o_down," : "";
  flags += node.type();
  if (!node.is_connected() || !node.hears_hellos()) flags += ",disconnected";
  if (node.is_primary() && (failover || group.election.is_standing())) {
    flags += ",failover_in_progress";
  }
  if (node.is_primary() && failover && failover->is_forced) flags += ",force_failover";
  if (failover && failover->is_promoting(node)) flags += ",promoted";
  return flags + progress.at(static_cast<size_t>(node.progress));
}

void add_group(const Group& group, Record& record) {
  const GroupOptions& options = group.options;
  record.add("config-epoch", group.config_epoch);
  record.add("num-slaves", group.nodes().size() - 1);
  record.add("num-other-sentinels", group.fellows().size());
  record.add("quorum", options.quorum);
  record.add("failover-timeout", options.failover_timeout);
  record.add("parallel-syncs", options.parallel_syncs);
  if (!options.notification_script.empty()) {
    record.add("notification-script", options.notification_script);
  }
  if (!options.reconfig_script.empty())
    record.add("client-reconfig-script", options.reconfig_script);
}

void add_replication(const Report& report, Record& record) {
  record.add("master-link-down-time", report.link_down_for);
  record.add("master-link-status", report.link_up ? "ok" : "err");
  record.add("master-host", report.primary_host.empty() ? "?" : report.primary_host);
  record.add("master-port", report.primary_port);
  record.add("slave-priority", report.priority);
  record.add("slave-repl-offset", report.offset);
  record.add("replica-announced", +report.announced);
}

}  // namespace

void write_record(const Group& group, const Node& node, wire::Reply& out) {
  const Report report = node.report.value_or(Report{.is_primary = node.is_primary()});
  Record record(group, out);
  record.add_identity(node, report.run_id, flags_of(group, node));
  if (node.is_primary() && (group.failover() || group.election.is_standing())) {
    record.add("failover-state", group.failover() ? group.failover()->state() : "wait_start");
  }
  record.add_health(node);
  record.add_age("info-refresh", node.report ? node.reported : group.now());
  record.add("role-reported", report.is_primary ? "master" : "slave");
  record.add_age("role-reported-time", node.role_since);
  node.is_primary() ? add_group(group, record) : add_replication(report, record);
}

void write_record(const Group& group, const Fellow& fellow, wire::Reply& out) {
  Record record(group, out);
  record.add_identity(fellow, fellow.id,
                      fmt::format("sentinel{}{}", fellow.is_connected() ? "" : ",disconnected",
                                  fellow.finds_primary_down() ? ",master_down" : ""));
  record.add_health(fellow);
  record.add_age("last-hello-message", fellow.last_hello);
  record.add("voted-leader", fellow.vote.leader.empty() ? "?" : fellow.vote.leader);
  record.add("voted-leader-epoch", fellow.vote.epoch);
}

}  // namespace seawall::backend::sentinel
