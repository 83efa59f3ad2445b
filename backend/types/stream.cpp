#include "backend/types/stream.h"

namespace seawall::backend {

Stream Stream::clone() const {
  Stream copy{log.clone(), {}, last_id, max_deleted_id, entries_added};
  for (const auto& [name, group] : groups) copy.groups.emplace(name, group.clone());
  return copy;
}

size_t Stream::memory_usage() const {
  size_t bytes = log.memory_usage();
  for (const auto& [name, group] : groups) bytes += name.size() + group.memory_usage();
  return bytes;
}

void Stream::append(StreamId id, std::span<const std::string_view> fields,
                    const BlockLimits& limits) {
  log.append(id, fields, limits);
  last_id = id;
  ++entries_added;
}

bool Stream::erase(StreamId id) {
  if (!log.erase(id)) return false;
  max_deleted_id = std::max(max_deleted_id, id);
  return true;
}

ConsumerGroup* Stream::add_group(std::string_view name) {
  const auto [position, added] = groups.try_emplace(memory::String(name));
  return added ? &position->second : nullptr;
}

void Stream::advance(ConsumerGroup& group, StreamId id) const {
  if (group.entries_read && !has_gap_from(id))
    group.entries_read = static_cast<uint64_t>(*group.entries_read) + 1;
  else if (entries_added > 0)
    group.entries_read = entries_up_to(id);
  group.last_delivered = id;
}

std::optional<int64_t> Stream::lag(const ConsumerGroup& group) const {
  if (entries_added == 0) return 0;
  const bool counted = group.entries_read && !has_gap_from(group.last_delivered);
  const auto read = counted ? group.entries_read : entries_up_to(group.last_delivered);
  if (!read) return std::nullopt;
  return entries_added - *read;
}

std::optional<int64_t> Stream::entries_up_to(StreamId id) const {
  if (entries_added == 0) return 0;
  if (id > last_id) return std::nullopt;
  if (id == last_id || size() == 0) return entries_added;
  const StreamId first = log.first_id();
  if (id > first || has_gap_from(first)) return std::nullopt;
  return entries_added - size() + (id == first);
}

// Whether an entry was deleted from among those that remain, at or after `id`.
bool Stream::has_gap_from(StreamId id) const {
  return size() > 0 && max_deleted_id != StreamId{} && max_deleted_id >= id &&
         max_deleted_id >= log.first_id();
}

}  // namespace seawall::backend
