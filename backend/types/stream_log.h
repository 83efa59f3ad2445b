#pragma once

#include <span>
#include <string_view>

#include "backend/store/memory.h"
#include "backend/types/limits.h"
#include "backend/types/packing.h"
#include "backend/types/ranked_tree.h"
#include "backend/types/stream_id.h"

namespace seawall::backend {

/// One entry of a stream, valid until the stream changes.
class StreamEntry {
 public:
  StreamId id;
  size_t field_count;

  /// Reads a block's record. `shared_names` are the block's field names, for an entry that has none
  /// of its own.
  StreamEntry(std::string_view record, StreamId base, const char* shared_names) {
    values_ = record.data();
    id.ms = base.ms + packing::take_varint(values_);
    id.sequence = packing::take_varint(values_);
    field_count = packing::take_varint(values_);
    if (field_count == 0) {
      names_ = shared_names;
      field_count = packing::take_varint(names_);
    }
  }

  template <class Visit>
  void for_each_field(Visit visit) const {
    const char* names = names_;
    const char* values = values_;
    for (size_t i = 0; i < field_count; ++i) {
      const std::string_view name = packing::take_string(names != nullptr ? names : values);
      visit(name, packing::take_string(values));
    }
  }

 private:
  const char* names_ = nullptr;
  const char* values_;
};

/// What to cut from the old end of a stream: entries beyond `max_length` or below `min_id`.
struct StreamTrim {
  size_t max_length = SIZE_MAX;
  StreamId min_id;
  /// Whole blocks only, and no more than `limit` entries.
  bool approximate = false;
  size_t limit = SIZE_MAX;
};

/// The entries of a stream, in id order, packed in blocks. A block stores the field names of its
/// first entry once, for all its entries that have the same.
class StreamLog {
 public:
  StreamLog() = default;
  StreamLog(StreamLog&& other) noexcept
      : blocks_(std::move(other.blocks_)), size_(std::exchange(other.size_, 0)) {}
  StreamLog& operator=(StreamLog&& other) noexcept {
    std::swap(blocks_, other.blocks_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~StreamLog();

  size_t size() const { return size_; }
  size_t block_count() const { return blocks_.size(); }
  StreamLog clone() const;
  size_t memory_usage() const;

  /// The ids of the oldest and the newest entry; 0-0 if there is none.
  StreamId first_id() const;
  StreamId last_id() const;

  /// `id` is above every other, and `fields` is one or more names, each followed by its value.
  void append(StreamId id, std::span<const std::string_view> fields, const BlockLimits& limits);
  std::optional<StreamEntry> find(StreamId id) const;
  bool erase(StreamId id);
  /// Says how many entries went.
  size_t trim(const StreamTrim& trim);

  /// Calls `visit(entry)` for the ids from `low` to `high`, for as long as it returns true.
  template <class Visit>
  void walk(StreamId low, StreamId high, bool reverse, Visit visit) const {
    const size_t reached = blocks_.rank(StartsBy{reverse ? high : low});
    blocks_.walk(reached == 0 ? 0 : reached - 1, reverse, [&](const BlockRef& ref) {
      const char* at = reverse ? ref.end() : ref.begin();
      while (at != (reverse ? ref.begin() : ref.end())) {
        const StreamEntry entry =
            ref.read(reverse ? packing::take_frame_before(at) : packing::take_frame(at));
        if (reverse ? entry.id < low : entry.id > high) return false;
        if ((reverse ? entry.id <= high : entry.id >= low) && !visit(entry)) return false;
      }
      return true;
    });
  }

  /// Calls `visit(entries)` for each block, oldest first.
  template <class Visit>
  void for_each_block(Visit visit) const {
    std::vector<StreamEntry> entries;
    blocks_.for_each([&](const BlockRef& ref) {
      entries.clear();
      for (const char* at = ref.begin(); at != ref.end();)
        entries.push_back(ref.read(packing::take_frame(at)));
      visit(std::span<const StreamEntry>(entries));
    });
  }

 private:
  struct Block : memory::Counted {
    /// The shared names, then a frame for each entry.
    memory::String bytes;
    size_t names_size = 0;
    uint32_t entries = 0;
    /// Deleted entries included, so that churn cannot keep a block open for ever.
    uint32_t appended = 0;
  };

  struct BlockRef {
    /// No entry of the block is below this, and every entry of earlier blocks is.
    StreamId base;
    Block* block;

    const char* begin() const { return block->bytes.data() + block->names_size; }
    const char* end() const { return block->bytes.data() + block->bytes.size(); }
    StreamEntry read(std::string_view record) const { return {record, base, block->bytes.data()}; }
    StreamId last_id() const;
  };

  struct StartsBy {
    StreamId id;
    bool operator()(const BlockRef& ref) const { return ref.base <= id; }
  };

  void open_block(StreamId base, std::span<const std::string_view> fields);
  void cut(BlockRef ref, const char* from, const char* to, size_t entries);

  RankedTree<BlockRef> blocks_;
  size_t size_ = 0;
};

}  // namespace seawall::backend
