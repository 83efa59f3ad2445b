#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "backend/config/config.h"
#include "backend/engine/effects.h"
#include "backend/persistence/disk.h"
#include "wire/relaxed.h"

namespace seawall::backend {

/// The writing end of the append-only log. One thread writes all that has been appended since its
/// last write, and another syncs once a second, so no event loop ever waits for the disk.
///
/// A *position* counts the bytes ever appended. Replies wait until theirs is `safe`, which also
/// bounds what can pile up here. A write that fails is cut off again and retried.
class AppendFile {
 public:
  using Opener = std::function<Result<std::unique_ptr<File>>()>;

  /// `progressed` is called on the writing thread, whenever `safe` or `error` may have changed.
  explicit AppendFile(std::function<void()> progressed) : progressed_(std::move(progressed)) {}
  ~AppendFile();

  /// Returns the position behind them. They stay in memory until `wake`.
  uint64_t append(const Effects& effects);
  void wake() { work_.notify_one(); }
  /// Syncs and closes the file behind all that is appended so far, and goes on in the one that
  /// `open` gives, which may be null. Both happen on the writing thread.
  void switch_file(Opener open);
  /// Waits until all that is appended or asked for so far is done, or has failed.
  Status drain();

  uint64_t appended() const;
  /// Up to here all is written, and with `appendfsync always` synced too.
  uint64_t safe() const { return safe_; }
  bool is_failing() const { return failing_; }
  /// Empty unless it is failing.
  std::string error() const;
  /// A sync has failed, so the file may have holes. It fails until `forget_damage`.
  bool is_damaged() const;
  void forget_damage();

  Relaxed<Fsync> policy = Fsync::everysec;

 private:
  struct Job {
    wire::Buffer bytes;
    Opener then_open;
  };

  void write_forever();
  void sync_forever();
  Status perform(Job& job);
  void note_error(std::string& slot, const Status& status);

  std::function<void()> progressed_;
  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable done_;
  std::condition_variable stop_;
  /// The writing thread takes the front; `filling_` comes behind them all.
  std::deque<Job> jobs_;
  wire::Buffer filling_;
  int64_t selected_db_ = -1;
  uint64_t appended_ = 0;
  uint64_t jobs_done_ = 0;
  std::shared_ptr<File> file_;
  std::string write_error_;
  std::string sync_error_;
  bool stopping_ = false;
  std::atomic<uint64_t> safe_ = 0;
  std::atomic<bool> failing_ = false;
  std::thread writer_;
  std::thread syncer_;
};

}  // namespace seawall::backend
