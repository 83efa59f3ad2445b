#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "filters/filter.h"
#include "proxy/config/config.h"
#include "proxy/guard/digest_set.h"
#include "proxy/guard/executor.h"
#include "proxy/guard/stripes.h"

namespace seawall::proxy {

enum class Verdict {
  pass,     ///< The id may exist.
  absent,   ///< It does not, as far as the rule promises to know.
  suspect,  ///< Probably not, but only the origin can say.
};

/// The ids that exist under one rule, and how far that knowledge can be trusted. It is rebuilt
/// beside the live filter, and ids that are written meanwhile enter both. Thread-safe.
class IdFilter {
 public:
  explicit IdFilter(const RuleConfig& config);

  Verdict judge(std::string_view id, const Executor& clock) const;
  void add(std::string_view id);

  /// From the feed: every id that was committed before `time` has been added.
  void confirm_current(Time time);
  /// The feed may have missed ids, so it can confirm only filters that are built from now on.
  void note_gap();
  /// The id's row was deleted. Nothing proves that the filter's copy is this id's own, so a cuckoo
  /// filter keeps the copy, and makes the id suspect until it is added again.
  void set_aside(std::string_view id);

  /// Must come before the source is read, which is then known to be no older than `now`.
  void begin_rebuild(Time now);
  void add_listed(std::string_view id);
  /// Fails if the ids did not fit, and then nothing is rejected.
  Status commit_rebuild(IdType type);
  void abandon_rebuild();
  /// Rejects nothing until the next rebuild.
  void clear();
  /// The filter had to grow so much that a rebuild would make it smaller and faster.
  bool is_outgrown() const;
  /// Of the live filter. Past its capacity it grows.
  struct Size {
    size_t ids = 0;
    size_t capacity = 0;
    size_t bytes = 0;
  };
  Size size() const;

 private:
  struct Generation {
    std::unique_ptr<filters::Filter> ids;
    std::atomic<Time> current_at{};
    std::atomic<bool> follows_feed = true;
    IdType type = IdType::bytes;
    /// An id did not fit, so the filter proves nothing.
    std::atomic<bool> overflowed = false;

    void add(std::string_view id);
  };

  bool from_file() const { return !config_.filter->file.empty(); }
  /// Calls `use` with `id` as the filter spells it.
  template <class Use>
  auto with_spelling(std::string_view id, Use use) const;

  const RuleConfig& config_;
  std::unique_ptr<Generation> live_;
  std::unique_ptr<Generation> next_;
  /// Only a cuckoo filter that follows a feed has it.
  std::optional<DigestSet> aside_;
  /// Shared while a generation is in use, and exclusive to change which ones there are.
  mutable ReadMostlyMutex generations_;
  /// Filters take one writer at a time.
  std::mutex adding_;
};

}  // namespace seawall::proxy
