#pragma once

#include <memory>
#include <optional>

#include "backend/commands/context.h"
#include "backend/engine/info_page.h"
#include "backend/persistence/log_folder.h"
#include "backend/persistence/snapshot.h"

namespace seawall::backend {

/// Decides when snapshots are taken, one at a time: for the RDB file, as the base of a rewritten
/// append-only log, or for replicas. All of it runs alone, unless it says otherwise.
class Persistence {
 public:
  enum class Job : uint8_t { none, save, rewrite, full_sync };

  explicit Persistence(const Config& config) : folder_(config) {}

  /// Loads the append-only log if that is on and there is one, or else the RDB file.
  Status load(Context& ctx);
  /// Ends a finished snapshot, follows `appendonly`, and starts what is due.
  void tend(Context& ctx);

  Job running() const { return job_; }
  /// A `waiter` is answered and resumed when the save is over.
  void want_save(std::shared_ptr<wire::Client> waiter = nullptr);
  void want_rewrite() { rewrite_.wanted = true; }
  /// Blocks until it is done. A running snapshot is given up.
  Status save_now(Context& ctx);
  /// After FLUSHALL: sees to it that a crash does not bring the keys back from the RDB file.
  void after_flush(Context& ctx);
  /// Blocks until the append-only log, if it is on, is whole and synced.
  Status sync_log(Context& ctx);
  /// Reads the log again, into an empty store.
  Status reload_log(Context& ctx);
  /// The whole data set is about to be replaced, without a word in the log.
  void before_replacing(Context& ctx);
  void cancel_snapshot(Context& ctx);

  /// These four may be read within the gate.
  bool may_hinder_writes(const Config& config) const;
  bool save_refuses_writes(const Config& config) const;
  bool is_congested() const;
  int64_t last_save() const { return last_save_ / 1000; }

  void describe(Context& ctx, InfoPage& page) const;

 private:
  /// The state of one of the two kinds of file.
  struct Record {
    bool wanted = false;
    bool ok = true;
    Deadline tried = 0;
    int64_t seconds = -1;
    uint64_t done = 0;

    bool may_retry(Deadline now) const { return ok || now - tried > 5000; }
  };

  Status start_log(Context& ctx, bool has_files);
  void stop_log(Context& ctx);
  bool save_is_due(Context& ctx) const;
  bool rewrite_is_due(Context& ctx) const;
  void begin(Context& ctx, Job job);
  std::unique_ptr<SnapshotSink> begin_rewrite(Context& ctx);
  Status run_now(Context& ctx, Job job);
  Status end(Context& ctx);
  void answer_savers(const Status& status);
  uint64_t log_size(Context& ctx) const;

  Job job_ = Job::none;
  std::shared_ptr<Snapshot> snapshot_;
  Record save_;
  Record rewrite_;
  std::vector<std::shared_ptr<wire::Client>> savers_;
  Deadline last_save_ = 0;
  uint64_t changes_saved_ = 0;
  uint64_t changes_saving_ = 0;
  size_t keys_loaded_ = 0;

  /// Used by whoever is at work on it: the log's thread, and then the snapshot's.
  LogFolder folder_;
  /// The listed files and what is being appended are the whole data set.
  bool log_is_whole_ = false;
  /// The size of the log after it was loaded or rewritten, and the position that it had then.
  uint64_t base_size_ = 0;
  uint64_t base_position_ = 0;
};

}  // namespace seawall::backend
