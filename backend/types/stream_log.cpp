#include "backend/types/stream_log.h"

namespace seawall::backend {
namespace {

using namespace packing;
using Fields = std::span<const std::string_view>;

char* extend(memory::String& bytes, size_t more) {
  bytes.resize(bytes.size() + more);
  return bytes.data() + bytes.size() - more;
}

size_t strings_size(Fields fields, size_t first, size_t step) {
  size_t bytes = 0;
  for (size_t i = first; i < fields.size(); i += step) bytes += string_size(fields[i]);
  return bytes;
}

void put_strings(char* at, Fields fields, size_t first, size_t step) {
  for (size_t i = first; i < fields.size(); i += step) at = put_string(at, fields[i]);
}

bool has_names(Fields fields, const char* names) {
  if (take_varint(names) != fields.size() / 2) return false;
  for (size_t i = 0; i < fields.size(); i += 2)
    if (take_string(names) != fields[i]) return false;
  return true;
}

}  // namespace

StreamLog::~StreamLog() {
  blocks_.for_each([](const BlockRef& ref) { delete ref.block; });
}

StreamLog StreamLog::clone() const {
  StreamLog copy;
  blocks_.for_each([&](const BlockRef& ref) {
    copy.blocks_.insert({ref.base, new Block(*ref.block)}, StartsBy{ref.base});
  });
  copy.size_ = size_;
  return copy;
}

size_t StreamLog::memory_usage() const {
  size_t bytes = 0;
  size_t sampled = 0;
  blocks_.walk(0, false, [&](const BlockRef& ref) {
    bytes += sizeof(BlockRef) + sizeof(Block) + ref.block->bytes.capacity();
    return ++sampled < 8;
  });
  return sampled == 0 ? 0 : bytes * blocks_.size() / sampled;
}

StreamId StreamLog::BlockRef::last_id() const {
  const char* at = end();
  return read(take_frame_before(at)).id;
}

StreamId StreamLog::first_id() const {
  if (size_ == 0) return {};
  const char* at = blocks_.front().begin();
  return blocks_.front().read(take_frame(at)).id;
}

StreamId StreamLog::last_id() const { return size_ == 0 ? StreamId{} : blocks_.back().last_id(); }

void StreamLog::open_block(StreamId base, Fields fields) {
  if (size_ > 0) blocks_.back().block->bytes.shrink_to_fit();
  auto* block = new Block;
  block->names_size = varint_size(fields.size() / 2) + strings_size(fields, 0, 2);
  put_strings(put_varint(extend(block->bytes, block->names_size), fields.size() / 2), fields, 0, 2);
  blocks_.insert({base, block}, StartsBy{base});
}

void StreamLog::append(StreamId id, Fields fields, const BlockLimits& limits) {
  const size_t full_size = strings_size(fields, 0, 1);
  const auto has_room = [&](const Block& block) {
    const size_t max_bytes = limits.bytes == 0 ? size_t{1} << 30 : limits.bytes;
    return (limits.entries == 0 || block.appended < limits.entries) &&
           block.bytes.size() + full_size < max_bytes;
  };
  if (size_ == 0 || !has_room(*blocks_.back().block)) open_block(id, fields);

  const BlockRef& ref = blocks_.back();
  Block& block = *ref.block;
  const bool shared = has_names(fields, block.bytes.data());
  const uint64_t header[] = {id.ms - ref.base.ms, id.sequence, shared ? 0 : fields.size() / 2};
  size_t size = shared ? strings_size(fields, 1, 2) : full_size;
  for (const uint64_t number : header) size += varint_size(number);
  char* at = put_frame(extend(block.bytes, frame_size(size)), size);
  for (const uint64_t number : header) at = put_varint(at, number);
  put_strings(at, fields, shared ? 1 : 0, shared ? 2 : 1);
  ++block.entries;
  ++block.appended;
  ++size_;
}

std::optional<StreamEntry> StreamLog::find(StreamId id) const {
  std::optional<StreamEntry> found;
  walk(id, id, false, [&](const StreamEntry& entry) {
    found = entry;
    return false;
  });
  return found;
}

bool StreamLog::erase(StreamId id) {
  const BlockRef* ref = blocks_.last_where(StartsBy{id});
  if (ref == nullptr) return false;
  for (const char* at = ref->begin(); at != ref->end();) {
    const char* frame = at;
    if (ref->read(take_frame(at)).id == id) {
      cut(*ref, frame, at, 1);
      return true;
    }
  }
  return false;
}

size_t StreamLog::trim(const StreamTrim& trim) {
  const size_t size_before = size_;
  while (size_ > 0) {
    const BlockRef ref = blocks_.front();
    const size_t excess = size_ - std::min(size_, trim.max_length);
    const size_t entries = ref.block->entries;
    if (size_before - size_ + entries > trim.limit) break;
    if (entries <= excess || (ref.base < trim.min_id && ref.last_id() < trim.min_id)) {
      cut(ref, ref.begin(), ref.end(), entries);
      continue;
    }
    if (trim.approximate) break;
    size_t dropped = 0;
    const char* kept = ref.begin();
    for (const char* at = kept; ref.read(take_frame(at)).id < trim.min_id || dropped < excess;
         kept = at)
      ++dropped;
    cut(ref, ref.begin(), kept, dropped);
    break;
  }
  return size_before - size_;
}

void StreamLog::cut(BlockRef ref, const char* from, const char* to, size_t entries) {
  Block& block = *ref.block;
  size_ -= entries;
  block.entries -= entries;
  if (block.entries == 0) {
    delete &block;
    blocks_.erase(blocks_.rank(StartsBy{ref.base}) - 1);
    return;
  }
  block.bytes.erase(from - block.bytes.data(), to - from);
  if (block.bytes.size() < block.bytes.capacity() / 4) block.bytes.shrink_to_fit();
}

}  // namespace seawall::backend
