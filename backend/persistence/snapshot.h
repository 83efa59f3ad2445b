#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "backend/commands/context.h"
#include "backend/persistence/rdb_file.h"

namespace seawall::backend {

/// Where a snapshot's bytes go. It is called on the snapshot's own thread.
class SnapshotSink {
 public:
  virtual ~SnapshotSink() = default;
  /// Asked again and again until it is true, before each `write`.
  virtual bool ready() { return true; }
  virtual Status write(std::string_view bytes) = 0;
  virtual Status finish() = 0;
};

/// The keyspace at one instant, as an RDB file, taken while commands go on and without a fork.
///
/// Each table is cut into *pieces*: ranges of hash positions with a dozen keys. A piece is copied
/// exactly once, under its stripe's lock: by the first command that is about to change it, or else
/// by the walkers, which go through the tables in short slices on the event loops. Copies wait in a
/// queue for a thread that hands them to the sink.
class Snapshot : public std::enable_shared_from_this<Snapshot> {
 public:
  using Tables = std::array<Table, Keyspace::stripe_count>;

  /// Alone. It takes effect at once, and lasts until `end`.
  Snapshot(Context& ctx, const rdb::Extras& extras, std::unique_ptr<SnapshotSink> sink);
  ~Snapshot() { stop_thread(); }

  /// `finished` is called on the snapshot's thread, once the sink has finished or failed.
  void walk_in_background(std::function<void()> finished);
  /// Alone; returns when the sink has finished or failed.
  void walk_now();
  /// Alone. Gives up unless it has finished, and says how it went.
  Status end();

  bool is_finished() const { return finished_; }
  /// The sink is so far behind that writes should wait.
  bool is_congested() const { return queued_bytes_ > congested_bytes; }

  /// Under the stripe's lock, before the key with this hash changes.
  void preserve(uint32_t db, uint64_t hash);
  /// Alone: a database was emptied by moving its tables to `tables`, or two have changed places.
  void adopt(uint32_t db, std::shared_ptr<Tables> tables);
  void swap(uint32_t db, uint32_t other);

 private:
  static constexpr size_t chunk_bytes = 256 << 10;
  static constexpr size_t walkers_rest_bytes = 4 << 20;
  static constexpr size_t congested_bytes = 16 << 20;

  struct Pieces {
    int bits = 0;
    size_t next = 0;
    std::vector<bool> copied;
  };
  /// One database as it was numbered at the start, wherever its tables are now.
  struct Source {
    uint32_t db = 0;
    Table* tables = nullptr;
    std::shared_ptr<Tables> adopted;
    std::array<Pieces, Keyspace::stripe_count> pieces;
  };
  struct Walker {
    size_t source = 0;
    size_t stripe = 0;
    size_t stride = 1;
    std::chrono::steady_clock::time_point paused;
  };

  void copy(Source& source, size_t stripe, size_t first, size_t end);
  void enqueue(uint32_t db, std::string_view records);
  /// Copies a few pieces; false once the walker has none left.
  bool step(Walker& walker, bool alone);
  void walk_slice(Worker& worker, Walker walker);
  void walker_ended();
  Status drain();
  void start_thread(std::function<void()> finished);
  void stop_thread();

  Engine& engine_;
  Keyspace& keyspace_;
  const Config& config_;
  const Deadline now_;
  const bool checksummed_ = config_.rdbchecksum;
  std::deque<Source> sources_;
  /// By present database number; null where nothing is left to preserve.
  std::vector<Source*> live_;
  std::unique_ptr<SnapshotSink> sink_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> chunks_;
  std::string filling_;
  uint32_t filling_db_ = UINT32_MAX;
  size_t walkers_ = 1;
  std::atomic<size_t> queued_bytes_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> finished_ = false;
  Status outcome_;
  std::thread thread_;
};

}  // namespace seawall::backend
