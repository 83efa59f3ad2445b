#pragma once

#include "backend/types/consumer_group.h"
#include "backend/types/stream_log.h"

namespace seawall::backend {

/// A log of entries, its consumer groups, and the counters from which a group's lag is worked out.
class Stream {
 public:
  StreamLog log;
  NameMap<ConsumerGroup> groups;
  /// The highest id ever given out; its entry may be gone.
  StreamId last_id;
  StreamId max_deleted_id;
  uint64_t entries_added = 0;

  size_t size() const { return log.size(); }
  Stream clone() const;
  std::string_view encoding() const { return "stream"; }
  size_t memory_usage() const;

  /// `id` is above `last_id`.
  void append(StreamId id, std::span<const std::string_view> fields, const BlockLimits& limits);
  bool erase(StreamId id);

  ConsumerGroup* find_group(std::string_view name) { return find_named(groups, name); }
  const ConsumerGroup* find_group(std::string_view name) const { return find_named(groups, name); }
  /// Null if the name is taken.
  ConsumerGroup* add_group(std::string_view name);

  /// Notes that `group` was handed `id`, the entry after its last one.
  void advance(ConsumerGroup& group, StreamId id) const;
  /// How many entries `group` has yet to be handed, unless deletions hide that.
  std::optional<int64_t> lag(const ConsumerGroup& group) const;
  /// How many entries had been added up to `id`, where the counters can tell.
  std::optional<int64_t> entries_up_to(StreamId id) const;

 private:
  bool has_gap_from(StreamId id) const;
};

}  // namespace seawall::backend
