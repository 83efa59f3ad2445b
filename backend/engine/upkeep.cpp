// The engine's part in persistence and replication: starting, tending and ending them, and the
// commands that they keep from running.

#include <future>
#include <thread>

#include "backend/cluster/cluster.h"
#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/migrations.h"
#include "backend/engine/worker.h"
#include "backend/persistence/persistence.h"
#include "backend/replication/replication.h"
#include "wire/log.h"
#include "wire/process.h"

namespace seawall::backend {

using namespace std::chrono_literals;
namespace flag = wire::flag;

Status Engine::load() {
  if (config_.cluster.enabled) cluster_ = TRY(Cluster::open(*this));
  Status status;
  // On a thread like a loop's, so that the data gets the same kind of memory.
  std::thread([&] {
    wire::prepare_loop_thread(0);
    Worker& worker = *workers_.front();
    worker.loop.refresh_time();
    run_alone(*std::make_shared<wire::Client>(server_, worker.loop), [&](Context& ctx) {
      status = persistence_->load(ctx);
      if (status.ok() && cluster_) status = cluster_->start(ctx);
      if (status.ok()) tend(ctx);
    });
    memory::publish();
  }).join();
  upkeep_.every(100ms, [this] { tend_soon(); });
  return status;
}

void Engine::tend_soon() {
  if (tending_due_.exchange(true)) return;
  Worker& worker = *workers_.front();
  worker.loop.post([this, &worker] {
    run_alone(*worker.housekeeper, [this](Context& ctx) {
      tending_due_ = false;
      tend(ctx);
    });
  });
}

void Engine::tend(Context& ctx) {
  // No snapshot may start in the middle of a transaction.
  if (ctx.in_transaction) {
    tend_soon();
  } else if (!shut_down_) {
    if (cluster_) cluster_->tend(ctx);
    replication_->tend(ctx);
    persistence_->tend(ctx);
  }
  screens_keys_ = cluster_ || migrations_->any();
  const bool writes = config_.is_replica() || config_.min_replicas_to_write > 0 ||
                      persistence_->may_hinder_writes(config_) || change_log_->file().is_failing();
  hindered_ = !replication_->check_readable(config_, 0).ok() ? UINT32_MAX
              : writes                                       ? uint32_t{flag::write}
                                                             : 0;
}

Status Engine::check_writable() const {
  if (!(hindered_ & flag::write)) return {};
  if (persistence_->save_refuses_writes(config_)) {
    return Error(
        "MISCONF Seawall is configured to save RDB snapshots, but it's currently unable to persist "
        "to disk. Writes are refused until a save succeeds (stop-writes-on-bgsave-error); the log "
        "has the cause.");
  }
  if (config_.appendonly && change_log_->file().is_failing()) {
    return fail("MISCONF Errors writing to the AOF file: {}", change_log_->file().error());
  }
  return replication_->check_writable(config_);
}

void Engine::run_and_wait(const Task& task) {
  const auto ended = std::make_shared<std::promise<void>>();
  Worker& worker = *workers_.front();
  shutdown_waits_ = true;
  worker.loop.post([&, ended] {
    run_alone(*worker.housekeeper, [&, ended](Context& ctx) {
      shutdown_waits_ = false;
      task(ctx);
      ended->set_value();
    });
  });
  ended->get_future().wait();
}

bool Engine::cuts_script(Context& ctx, bool has_written) {
  // One that has written may finish, unless it is past busy-reply-threshold.
  if (!shutdown_waits_ || (has_written && !busy_error_ && config_.busy_reply_threshold > 0))
    return false;
  change_log_->discard(ctx);
  script_was_cut_ |= has_written;
  return true;
}

Status Engine::write_last_files(Context& ctx, const Shutdown& how) {
  // The files have the last whole data set; the store has nothing.
  if (replication_->is_loading()) return {};
  persistence_->cancel_snapshot(ctx);
  Status logged = persistence_->sync_log(ctx);
  // The data then has changes that the log lacks, so no replica may go on from it.
  if (script_was_cut_) replication_->forget_history();
  if (how.save.value_or(!config_.save.empty())) TRY(persistence_->save_now(ctx));
  return logged;
}

void Engine::plan_shutdown(Shutdown how) {
  const std::lock_guard lock(shutdown_mutex_);
  planned_shutdowns_.push_back(std::move(how));
  wire::request_shutdown();
}

bool Engine::shut_down() {
  const auto plans = [this] {
    const std::lock_guard lock(shutdown_mutex_);
    return std::exchange(planned_shutdowns_, {});
  }();
  const Shutdown how = plans.empty() ? Shutdown() : plans.back();
  Pause before;
  Deadline give_up = 0;
  run_and_wait([&](Context& ctx) {
    before = std::exchange(pause_, {never, pause_.holds_writes(ctx.now) && pause_.reads_too});
    give_up = ctx.now + (how.now ? 0 : config_.shutdown_timeout * 1000);
    replication_->ask_for_acks();
  });
  for (bool waits = true; waits; std::this_thread::sleep_for(waits ? 10ms : 0ms)) {
    run_and_wait([&](Context& ctx) {
      waits = ctx.now < give_up && !replication_->replicas_have_everything();
      if (waits) return;
      const Status status = write_last_files(ctx, how);
      if (!status.ok()) log::error("cannot keep the data: {}", status.message());
      shut_down_ = status.ok() || how.force || script_was_cut_;
      if (shut_down_) return;
      pause_ = before;
      release_paused();
    });
  }
  if (!shut_down_) {
    for (const Shutdown& plan : plans) {
      plan.client->loop().post([client = plan.client] {
        client->reply().error("ERR Errors trying to SHUTDOWN. Check logs.");
        client->resume();
      });
    }
    return false;
  }
  server_.stop();
  return true;
}

}  // namespace seawall::backend
