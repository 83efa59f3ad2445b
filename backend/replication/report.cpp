// Replication as INFO and ROLE show it.

#include "backend/replication/primary_link.h"
#include "backend/replication/replication.h"

namespace seawall::backend {

using namespace std::chrono_literals;
using LinkState = PrimaryLink::State;

void Replication::describe_link(Context& ctx, InfoPage& page) const {
  const Config& config = ctx.config;
  const bool up = is_following();
  page.add("master_host", config.primary_host);
  page.add("master_port", config.primary_port);
  page.add("master_link_status", up ? "up" : "down");
  page.add("master_last_io_seconds_ago",
           up ? (wire::Clock::now() - link_->activity.last_active.get()) / 1s : -1);
  page.add("master_sync_in_progress",
           +(is_loading() || (link_ && link_->state() == LinkState::syncing)));
  page.add("slave_read_repl_offset", history_.backlog.end());
  page.add("slave_repl_offset", history_.backlog.end());
  if (!up) {
    page.add("master_link_down_since_seconds",
             last_followed_ == 0 ? -1 : (ctx.now - last_followed_) / 1000);
  }
  page.add("slave_priority", config.replica_priority);
  page.add("slave_read_only", +config.replica_read_only);
  page.add("replica_announced", +config.replica_announced);
}

void Replication::describe(Context& ctx, InfoPage& page) {
  constexpr std::array states{"wait_bgsave", "send_bulk", "online"};
  page.add("role", ctx.config.is_replica() ? "slave" : "master");
  if (ctx.config.is_replica()) describe_link(ctx, page);
  const Replicas::Feeds feeds = replicas_.all();
  page.add("connected_slaves", feeds.size());
  if (ctx.config.min_replicas_to_write > 0) {
    page.add("min_slaves_good_slaves", good_replicas(ctx.config));
  }
  for (size_t index = 0; index < feeds.size(); ++index) {
    const Feed& feed = *feeds[index];
    page.add(fmt::format("slave{}", index),
             fmt::format("ip={},port={},state={},offset={},lag={}", feed.traits().ip,
                         feed.traits().port, states.at(static_cast<size_t>(feed.state())),
                         feed.acknowledged(), feed.is_online() ? feed.lag() / 1s : 0));
  }
  const Backlog& backlog = history_.backlog;
  const bool has_earlier = !history_.earlier_id().empty();
  page.add("master_failover_state", !failover_                ? "no-failover"
                                    : failover_->handing_over ? "failover-in-progress"
                                                              : "waiting-for-sync");
  page.add("master_replid", history_.id());
  page.add("master_replid2",
           has_earlier ? history_.earlier_id() : std::string(history_id_size, '0'));
  page.add("master_repl_offset", backlog.end());
  page.add("second_repl_offset",
           has_earlier ? static_cast<int64_t>(history_.earlier_end()) + 1 : -1);
  page.add("repl_backlog_active", +history_.is_kept());
  page.add("repl_backlog_size", ctx.config.repl_backlog_size);
  page.add("repl_backlog_first_byte_offset", history_.is_kept() ? backlog.start() + 1 : 0);
  page.add("repl_backlog_histlen", backlog.end() - backlog.start());
}

void Replication::describe_syncs(InfoPage& page) const {
  page.add("sync_full", full_syncs_);
  page.add("sync_partial_ok", partial_syncs_);
  page.add("sync_partial_err", refused_partial_syncs_);
}

void Replication::write_role(Context& ctx, Reply& out) {
  const auto offset = static_cast<int64_t>(history_.backlog.end());
  if (ctx.config.is_replica()) {
    constexpr std::array states{"connecting", "sync", "sync", "connected"};
    out.array(5);
    out.bulk("slave");
    out.bulk(ctx.config.primary_host);
    out.integer(ctx.config.primary_port);
    const bool is_open = link_ && !link_->closed();
    out.bulk(is_open ? states.at(static_cast<size_t>(link_->state())) : "connect");
    return out.integer(is_following() ? offset : -1);
  }
  Replicas::Feeds feeds = replicas_.all();
  std::erase_if(feeds, [](const auto& feed) { return !feed->is_online(); });
  out.array(3);
  out.bulk("master");
  out.integer(offset);
  out.array(feeds.size());
  for (const auto& feed : feeds) {
    out.array(3);
    out.bulk(feed->traits().ip);
    out.bulk_integer(feed->traits().port);
    out.bulk_integer(static_cast<int64_t>(feed->acknowledged()));
  }
}

}  // namespace seawall::backend
