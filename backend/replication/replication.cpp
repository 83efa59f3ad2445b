#include "backend/replication/replication.h"

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/session.h"
#include "backend/messaging/blocking.h"
#include "backend/replication/primary_link.h"
#include "backend/replication/snapshot_feed.h"
#include "wire/log.h"

namespace seawall::backend {

using namespace std::chrono_literals;

void Replication::tend(Context& ctx) {
  history_.backlog.set_capacity(ctx.config.repl_backlog_size);
  ctx.engine.server().settings().is_replica = ctx.config.is_replica();
  if (failover_) tend_failover(ctx);
  if (ctx.config.is_replica()) tend_link(ctx);
  tend_replicas(ctx);
}

void Replication::tend_link(Context& ctx) {
  const Config& config = ctx.config;
  if (is_following()) last_followed_ = ctx.now;
  if (is_loading()) return;
  if (link_ && !link_->closed()) {
    const auto silence = wire::Clock::now() - link_->activity.last_active.get();
    if (silence > config.repl_timeout * 1s) link_->kill("it has been silent for repl-timeout");
    return;
  }
  // A snapshot costs the primary much, so one that did not help is not asked for again at once.
  if (link_ && link_->state() == PrimaryLink::State::following && history_.is_kept()) {
    next_attempt_ = 0;
  } else if (link_) {
    next_attempt_ = ctx.now + (history_.is_kept() || last_followed_ == 0 ? 250 : 1000);
  }
  link_.reset();
  if (ctx.now < next_attempt_) return;
  link_ = PrimaryLink::open(ctx, {config.replica_announce_ip,
                                  config.replica_announce_port != 0 ? config.replica_announce_port
                                  : config.tls_replication && config.tls_port != 0 ? config.tls_port
                                                                                   : config.port,
                                  history_.position(), is_failing_over()});
}

void Replication::tend_replicas(Context& ctx) {
  const Replicas::Feeds feeds = replicas_.all();
  const bool sign_is_due = ctx.now - last_sign_of_life_ >= 1000;
  if (sign_is_due) last_sign_of_life_ = ctx.now;
  for (const auto& feed : feeds) {
    feed->enforce_limits(ctx.config);
    if (sign_is_due && feed->state() == Feed::State::waiting) feed->send("\n");
  }
  if (!feeds.empty() || !writes_own_changes_) last_had_replicas_ = ctx.now;
  if (feeds.empty()) last_ping_ = ctx.now;
  // While writes are paused the offset must stand still, so that replicas can reach it.
  if (ctx.now - last_ping_ >= ctx.config.repl_ping_period * 1000 &&
      !ctx.engine.pause().holds_writes(ctx.now)) {
    last_ping_ = ctx.now;
    send_to_all("*1\r\n$4\r\nPING\r\n");
  }
  const int64_t ttl = ctx.config.repl_backlog_ttl * 1000;
  if (ttl > 0 && ctx.now - last_had_replicas_ > ttl) {
    write_own_changes(ctx, false);
    history_.stop_keeping();
  }
}

void Replication::write_own_changes(Context& ctx, bool on) {
  ChangeLog& log = ctx.engine.change_log();
  // What a transaction has done so far belongs to the history as it was.
  log.commit(ctx);
  log.feed_replicas(writes_own_changes_ = on);
  if (on) history_.take_over();
  last_had_replicas_ = ctx.now;
}

void Replication::resume_at(Context& ctx, const Position& position) {
  history_.jump_to(position);
  if (!ctx.config.is_replica()) write_own_changes(ctx, true);
}

void Replication::drop_link() {
  if (link_) std::exchange(link_, nullptr)->kill();
  next_attempt_ = last_followed_ = 0;
}

void Replication::become_replica(Context& ctx, std::string host, int64_t port) {
  constexpr std::string_view unblocked =
      "UNBLOCKED force unblock from blocking operation, instance state changed (master -> "
      "replica?)";
  log::info("becoming a replica of {}:{}", log::quoted(host), port);
  if (!ctx.config.is_replica()) {
    for (const auto& client : ctx.engine.server().clients().all()) {
      interrupt_wait(ctx, *client, unblocked);
    }
    replicas_.fail_waits(unblocked);
  }
  drop_link();
  write_own_changes(ctx, false);
  ctx.engine.config().primary_host = std::move(host);
  ctx.engine.config().primary_port = port;
}

void Replication::become_primary(Context& ctx) {
  if (!ctx.config.is_replica()) return;
  log::info("becoming a primary");
  drop_link();
  ctx.engine.config().primary_host.clear();
  // They come back at once, and learn the new id.
  replicas_.disconnect_all();
  write_own_changes(ctx, true);
}

void Replication::attach(Context& ctx, Feed::Traits traits, std::string_view id, int64_t offset,
                         Reply& out) {
  const auto feed =
      std::make_shared<Feed>(ctx.client.shared_from_this(), std::move(traits), history_.backlog);
  replicas_.add(feed);
  auto cursor = offset < 0 ? std::nullopt : history_.cursor_for(id, offset);
  log::info("replica {}:{} {}", feed->traits().ip, feed->traits().port,
            cursor ? "goes on from the backlog" : "needs a snapshot");
  if (cursor) {
    ++partial_syncs_;
    out.status(feed->traits().takes_new_id ? "CONTINUE " + history_.id() : "CONTINUE");
    return feed->follow(std::move(*cursor));
  }
  ++full_syncs_;
  refused_partial_syncs_ += id != "?";
  if (!history_.is_kept()) write_own_changes(ctx, true);
}

bool Replication::wants_snapshot() {
  const Replicas::Feeds feeds = replicas_.all();
  return std::any_of(feeds.begin(), feeds.end(),
                     [](const auto& feed) { return feed->state() == Feed::State::waiting; });
}

std::unique_ptr<SnapshotSink> Replication::begin_full_sync() {
  Replicas::Feeds feeds = replicas_.all();
  std::erase_if(feeds, [](const auto& feed) { return feed->state() != Feed::State::waiting; });
  if (writes_own_changes_) history_.backlog.forget_selection();
  const Position now{history_.id(), history_.backlog.end()};
  return std::make_unique<SnapshotFeed>(std::move(feeds), now,
                                        *history_.backlog.cursor_at(now.offset));
}

void Replication::append(wire::Client& writer, const Effects& effects) {
  Session::of(writer).log_offset = history_.backlog.append(effects);
}

void Replication::send_to_all(std::string_view command) {
  if (!writes_own_changes_) return;
  history_.backlog.append(command);
  wake_feeds();
}

void Replication::ask_for_acks() {
  if (!writes_own_changes_ || acks_asked_at_ == history_.backlog.end()) return;
  acks_asked_at_ = history_.backlog.append("*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n");
  wake_feeds();
}

bool Replication::replicas_have_everything() {
  const Replicas::Feeds feeds = replicas_.all();
  return std::none_of(feeds.begin(), feeds.end(), [this](const auto& feed) {
    return feed->is_online() && !feed->traits().predates_psync &&
           feed->acknowledged() < history_.backlog.end();
  });
}

bool Replication::is_loading() const {
  return link_ && link_->state() == PrimaryLink::State::loading;
}

bool Replication::is_following() const {
  return link_ && link_->state() == PrimaryLink::State::following && !link_->closed();
}

void Replication::continue_as(const std::string& id) {
  if (id != history_.id()) replicas_.disconnect_all();
  history_.continue_as(id);
}

void Replication::forget_history() {
  replicas_.disconnect_all();
  history_.stop_keeping();
}

size_t Replication::good_replicas(const Config& config) const {
  // Lag counts in whole seconds.
  return replicas_.count_heard_within((config.min_replicas_max_lag + 1) * 1s);
}

Status Replication::check_readable(const Config& config, uint32_t flags) const {
  if (is_loading() && !(flags & wire::flag::loading)) {
    return Error("LOADING Redis is loading the dataset in memory");
  }
  if (config.is_replica() && !config.replica_serve_stale_data && !is_following() &&
      !(flags & wire::flag::stale)) {
    return Error(
        "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
  }
  return {};
}

Status Replication::check_writable(const Config& config) const {
  if (config.is_replica()) {
    if (!config.replica_read_only && !is_loading()) return {};
    return Error("READONLY You can't write against a read only replica.");
  }
  const bool counts = config.min_replicas_to_write > 0 && config.min_replicas_max_lag > 0;
  if (!counts || std::cmp_greater_equal(good_replicas(config), config.min_replicas_to_write)) {
    return {};
  }
  return Error("NOREPLICAS Not enough good replicas to write.");
}

}  // namespace seawall::backend
