#pragma once

#include <atomic>
#include <optional>
#include <tuple>

#include "proxy/guard/id_filter.h"
#include "proxy/guard/trouble_log.h"

namespace seawall::proxy {

/// Keeps an IdFilter filled: from the origin every `rebuild`, or from a file when that changes. A
/// failure is logged and tried again.
class FilterSource {
 public:
  /// `origin` is null for a file. `worker` may block on the disk.
  FilterSource(const RuleConfig& config, IdFilter& filter, Origin* origin, Executor& worker);

  /// Builds the filter now, or once the build that is under way has ended. The first call starts
  /// the schedule.
  void rebuild();
  bool is_listing() const { return origin_ && busy_; }
  uint64_t builds() const { return builds_; }
  /// Whether the first attempt has ended, well or not.
  bool has_tried() const { return has_tried_; }
  /// Ends a rebuild that is under way, and the schedule.
  void stop() { stopping_ = true; }

 private:
  /// What changes when a file does: its inode, size, and the seconds and nanoseconds of its status.
  using FileStamp = std::tuple<uint64_t, int64_t, int64_t, int64_t>;

  void list_origin();
  void plan_listing(Time time);
  void poll_file();
  FileStamp stamp_file() const;
  Status conclude(Result<size_t> listed, IdType type);

  const RuleConfig& config_;
  IdFilter& filter_;
  Origin* origin_;
  Executor& worker_;
  TroubleLog trouble_;
  std::optional<FileStamp> stamp_read_;
  std::optional<FileStamp> stamp_seen_;
  bool announced_ = false;
  Duration retry_after_{};
  /// Only the worker writes these. Only the latest plan counts.
  std::atomic<bool> busy_ = false;
  bool wanted_again_ = false;
  uint64_t plans_ = 0;
  std::atomic<uint64_t> builds_ = 0;
  std::atomic<bool> has_tried_ = false;
  std::atomic<bool> stopping_ = false;
};

}  // namespace seawall::proxy
