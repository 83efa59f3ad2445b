#include "backend/engine/engine.h"
#include "backend/replication/primary_link.h"
#include "backend/replication/replication.h"
#include "wire/log.h"

namespace seawall::backend {

void Replication::begin_failover(Context& ctx, Failover failover) {
  failover_ = std::move(failover);
  ctx.engine.pause().until = never;
  ctx.engine.pause().reads_too = false;
  ask_for_acks();
}

void Replication::tend_failover(Context& ctx) {
  Failover& failover = *failover_;
  if (failover.handing_over) {
    if (link_ && link_->state() != PrimaryLink::State::connecting) return end_failover(ctx);
    if (link_ && link_->closed()) abort_failover(ctx, "the replica did not take over");
    return;
  }
  for (const auto& feed : replicas_.all()) {
    const Feed::Traits& replica = feed->traits();
    const bool wanted =
        failover.host.empty() || (failover.host == replica.ip && failover.port == replica.port);
    if (wanted && feed->is_online() && feed->acknowledged() == history_.backlog.end()) {
      failover.handing_over = true;
      return become_replica(ctx, replica.ip, replica.port);
    }
  }
  if (ctx.now < failover.give_up) return;
  if (!failover.force) return abort_failover(ctx, "no replica caught up in time");
  failover.handing_over = true;
  become_replica(ctx, failover.host, failover.port);
}

void Replication::abort_failover(Context& ctx, std::string_view why) {
  log::warning("the failover is given up: {}", why);
  become_primary(ctx);
  end_failover(ctx);
}

void Replication::end_failover(Context& ctx) {
  failover_.reset();
  ctx.engine.pause() = {};
  ctx.engine.release_paused();
}

}  // namespace seawall::backend
