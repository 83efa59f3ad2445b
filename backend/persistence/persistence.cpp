#include "backend/persistence/persistence.h"

#include "backend/engine/change_log.h"
#include "backend/engine/engine.h"
#include "backend/engine/statistics.h"
#include "backend/persistence/recovery.h"
#include "backend/replication/replication.h"
#include "backend/scripting/scripting.h"
#include "wire/log.h"

namespace seawall::backend {
namespace {

/// Writes a draft in `folder`, between two steps that are given.
class DraftSink final : public SnapshotSink {
 public:
  DraftSink(Path folder, std::function<Status()> prepare, std::function<Status(Draft&)> install)
      : folder_(std::move(folder)), prepare_(std::move(prepare)), install_(std::move(install)) {}

  Status write(std::string_view bytes) override {
    if (!draft_ && prepare_) TRY(prepare_());
    if (!draft_) draft_ = TRY(Draft::create(folder_));
    return draft_->append(bytes);
  }
  Status finish() override { return install_(*draft_); }

 private:
  Path folder_;
  std::function<Status()> prepare_;
  std::function<Status(Draft&)> install_;
  std::unique_ptr<Draft> draft_;
};

Path rdb_path(const Config& config) { return Path(config.dir) / config.dbfilename; }

uint64_t changes(Context& ctx) { return total_counts(ctx.engine).changes; }

std::string_view verdict(bool ok) { return ok ? "ok" : "err"; }

}  // namespace

Status Persistence::load(Context& ctx) {
  Draft::remove_abandoned(ctx.config.dir);
  if (ctx.config.appendonly) {
    TRY(folder_.open());
    const auto parts = folder_.manifest().parts();
    const Path single = folder_.single_file();
    const bool awaits_single =
        parts.empty() || (parts.size() == 1 && parts[0].name == single.filename() &&
                          !may_exist(folder_.path() / parts[0].name));
    if (awaits_single && may_exist(single)) TRY(folder_.adopt(single));
  }
  const bool has_log = !folder_.manifest().parts().empty();
  if (has_log) {
    TRY(load_log(ctx, folder_));
  } else if (const Path path = rdb_path(ctx.config); may_exist(path)) {
    using enum rdb::Expired;
    const auto loaded =
        TRY(load_rdb_file(ctx, path, ctx.config.is_replica() ? keep : drop_unless_replicated));
    keys_loaded_ = loaded.keys;
    if (loaded.extras.position) ctx.engine.replication().resume_at(ctx, *loaded.extras.position);
  }
  ctx.worker.reset_statistics();
  changes_saved_ = changes(ctx);
  last_save_ = ctx.now;
  return ctx.config.appendonly ? start_log(ctx, has_log) : Status();
}

Status Persistence::start_log(Context& ctx, bool has_files) {
  if (!has_files) return run_now(ctx, Job::rewrite);
  AppendFile& file = ctx.engine.change_log().file();
  file.switch_file([this] { return folder_.resume(); });
  TRY(file.drain());
  ctx.engine.change_log().feed_file(log_is_whole_ = true);
  base_size_ = folder_.size();
  base_position_ = file.appended();
  return {};
}

void Persistence::stop_log(Context& ctx) {
  if (job_ == Job::rewrite) cancel_snapshot(ctx);
  ChangeLog& log = ctx.engine.change_log();
  if (log.feeds_file()) log.file().switch_file([] { return std::unique_ptr<File>(); });
  log.feed_file(log_is_whole_ = false);
}

Status Persistence::reload_log(Context& ctx) {
  stop_log(ctx);
  TRY(load_log(ctx, folder_));
  return start_log(ctx, true);
}

void Persistence::before_replacing(Context& ctx) {
  cancel_snapshot(ctx);
  stop_log(ctx);
}

void Persistence::tend(Context& ctx) {
  if (snapshot_ && snapshot_->is_finished()) std::ignore = end(ctx);
  ChangeLog& log = ctx.engine.change_log();
  log.file().policy = ctx.config.appendfsync;
  if (!ctx.config.appendonly && log.feeds_file()) stop_log(ctx);
  if (snapshot_ || ctx.engine.replication().is_loading()) return;
  if (rewrite_is_due(ctx)) {
    begin(ctx, Job::rewrite);
  } else if (!save_.wanted && ctx.engine.replication().wants_snapshot()) {
    begin(ctx, Job::full_sync);
  } else if (save_is_due(ctx)) {
    begin(ctx, Job::save);
  }
  if (snapshot_) snapshot_->walk_in_background([&engine = ctx.engine] { engine.tend_soon(); });
}

void Persistence::want_save(std::shared_ptr<wire::Client> waiter) {
  save_.wanted = true;
  if (waiter) savers_.push_back(std::move(waiter));
}

bool Persistence::save_is_due(Context& ctx) const {
  if (save_.wanted) return true;
  if (ctx.config.save.empty() || !save_.may_retry(ctx.now)) return false;
  // Writes may be refused, so no more changes would come to bring on the next try.
  if (!save_.ok) return true;
  const auto unsaved = static_cast<int64_t>(changes(ctx) - changes_saved_);
  return std::any_of(ctx.config.save.begin(), ctx.config.save.end(), [&](const auto& point) {
    return unsaved >= point.changes && (ctx.now - last_save_) / 1000 >= point.seconds;
  });
}

bool Persistence::rewrite_is_due(Context& ctx) const {
  const Config& config = ctx.config;
  if (rewrite_.wanted) return true;
  if (!config.appendonly || !rewrite_.may_retry(ctx.now)) return false;
  if (!log_is_whole_ || ctx.engine.change_log().file().is_damaged()) return true;
  const uint64_t size = log_size(ctx);
  return config.auto_aof_rewrite_percentage > 0 && size > config.auto_aof_rewrite_min_size &&
         std::cmp_greater_equal((size - base_size_) * 100 / std::max<uint64_t>(base_size_, 1),
                                config.auto_aof_rewrite_percentage);
}

uint64_t Persistence::log_size(Context& ctx) const {
  return base_size_ + ctx.engine.change_log().file().appended() - base_position_;
}

void Persistence::begin(Context& ctx, Job job) {
  rdb::Extras extras;
  for (const auto& library : ctx.engine.scripting().functions.all()) {
    extras.functions.push_back(library.second.code);
  }
  std::unique_ptr<SnapshotSink> sink;
  if (job == Job::save) {
    save_.wanted = false;
    save_.tried = ctx.now;
    changes_saving_ = changes(ctx);
    sink = std::make_unique<DraftSink>(
        ctx.config.dir, nullptr,
        [path = rdb_path(ctx.config)](Draft& draft) { return draft.publish(path); });
  } else {
    sink = job == Job::rewrite ? begin_rewrite(ctx) : ctx.engine.replication().begin_full_sync();
  }
  if (job != Job::rewrite) extras.position = ctx.engine.replication().position();
  snapshot_ = std::make_shared<Snapshot>(ctx, extras, std::move(sink));
  job_ = job;
}

std::unique_ptr<SnapshotSink> Persistence::begin_rewrite(Context& ctx) {
  rewrite_.wanted = false;
  rewrite_.tried = ctx.now;
  ChangeLog& log = ctx.engine.change_log();
  log.file().switch_file([this, continues = log_is_whole_,
                          stays_on = ctx.config.appendonly]() -> Result<std::unique_ptr<File>> {
    if (!stays_on) return std::unique_ptr<File>();
    if (!continues) TRY(folder_.open());
    return folder_.add_increment(continues);
  });
  log.feed_file(ctx.config.appendonly);
  return std::make_unique<DraftSink>(
      folder_.path(),
      [this, &log, stays_on = ctx.config.appendonly] {
        Status switched = log.file().drain();
        return switched.ok() && !stays_on ? folder_.open() : std::move(switched);
      },
      [this, stays_on = ctx.config.appendonly](Draft& base) {
        return folder_.install(base, stays_on);
      });
}

Status Persistence::end(Context& ctx) {
  const bool cancelled = !snapshot_->is_finished();
  Status status = std::exchange(snapshot_, nullptr)->end();
  const Job job = std::exchange(job_, Job::none);
  if (job == Job::full_sync) return status;
  Record& record = job == Job::save ? save_ : rewrite_;
  const std::string_view name = job == Job::save ? "saving" : "rewriting the append-only log";
  if (job == Job::save) answer_savers(status);
  if (!status.ok()) {
    log::warning("{} has failed: {}", name, status.message());
    record.ok &= cancelled;
    return status;
  }
  log::info("{} took {} ms", name, ctx.now - record.tried);
  record.ok = true;
  record.seconds = (ctx.now - record.tried) / 1000;
  ++record.done;
  if (job == Job::save) {
    last_save_ = ctx.now;
    changes_saved_ = changes_saving_;
    return {};
  }
  ChangeLog& log = ctx.engine.change_log();
  log_is_whole_ = log.feeds_file();
  log.file().forget_damage();
  base_size_ = folder_.size();
  base_position_ = log.file().safe();
  return {};
}

void Persistence::answer_savers(const Status& status) {
  const std::string error = status.ok() ? "" : "ERR cannot save: " + status.message();
  for (const auto& client : std::exchange(savers_, {})) {
    client->loop().post([client, error] {
      error.empty() ? client->reply().ok() : client->reply().error(error);
      client->resume();
    });
  }
}

void Persistence::cancel_snapshot(Context& ctx) {
  if (snapshot_) std::ignore = end(ctx);
}

Status Persistence::run_now(Context& ctx, Job job) {
  cancel_snapshot(ctx);
  begin(ctx, job);
  snapshot_->walk_now();
  ctx.now += (wire::Clock::now() - ctx.worker.loop.now()) / std::chrono::milliseconds(1);
  ctx.worker.loop.refresh_time();
  return end(ctx);
}

Status Persistence::save_now(Context& ctx) { return run_now(ctx, Job::save); }

void Persistence::after_flush(Context& ctx) {
  const bool is_replayed = ctx.client.descriptor() < 0;
  if (ctx.config.save.empty() || is_replayed) return;
  // A transaction or a script may go on, and a snapshot must not hold half of one.
  const bool at_once =
      !ctx.in_transaction && !ctx.in_script && (job_ == Job::none || job_ == Job::save);
  if (at_once) return void(save_now(ctx));
  want_save();
  ctx.engine.tend_soon();
}

Status Persistence::sync_log(Context& ctx) {
  if (!ctx.config.appendonly) return {};
  cancel_snapshot(ctx);
  AppendFile& file = ctx.engine.change_log().file();
  if (!log_is_whole_ || file.is_damaged()) TRY(run_now(ctx, Job::rewrite));
  file.switch_file([this] { return folder_.resume(); });
  TRY(file.drain());
  return file.is_failing() ? Error(file.error()) : Status();
}

bool Persistence::save_refuses_writes(const Config& config) const {
  return !save_.ok && config.stop_writes_on_bgsave_error && !config.save.empty();
}

bool Persistence::may_hinder_writes(const Config& config) const {
  return snapshot_ || save_refuses_writes(config);
}

// A replica that reads slowly must not hold up its primary; its output limit deals with it.
bool Persistence::is_congested() const {
  return snapshot_ && job_ != Job::full_sync && snapshot_->is_congested();
}

void Persistence::describe(Context& ctx, InfoPage& page) const {
  const auto running_for = [&](Job job, const Record& record) {
    return job_ == job ? (ctx.now - record.tried) / 1000 : -1;
  };
  const bool rewrite_waits = job_ != Job::rewrite && ctx.config.appendonly && !log_is_whole_;
  page.add("loading", +ctx.engine.replication().is_loading());
  page.add("async_loading", 0);
  page.add("rdb_changes_since_last_save", changes(ctx) - changes_saved_);
  page.add("rdb_bgsave_in_progress", +(job_ == Job::save || job_ == Job::full_sync));
  page.add("rdb_last_save_time", last_save());
  page.add("rdb_last_bgsave_status", verdict(save_.ok));
  page.add("rdb_last_bgsave_time_sec", save_.seconds);
  page.add("rdb_current_bgsave_time_sec", running_for(Job::save, save_));
  page.add("rdb_saves", save_.done);
  page.add("rdb_last_load_keys_loaded", keys_loaded_);
  page.add("aof_enabled", +ctx.config.appendonly);
  page.add("aof_rewrite_in_progress", +(job_ == Job::rewrite));
  page.add("aof_rewrite_scheduled", +(rewrite_.wanted || rewrite_waits));
  page.add("aof_last_rewrite_time_sec", rewrite_.seconds);
  page.add("aof_current_rewrite_time_sec", running_for(Job::rewrite, rewrite_));
  page.add("aof_last_bgrewrite_status", verdict(rewrite_.ok));
  page.add("aof_rewrites", rewrite_.done);
  page.add("aof_last_write_status", verdict(!ctx.engine.change_log().file().is_failing()));
  if (!ctx.config.appendonly) return;
  page.add("aof_current_size", log_size(ctx));
  page.add("aof_base_size", base_size_);
}

}  // namespace seawall::backend
