#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "backend/engine/effects.h"

namespace seawall::backend {

/// The newest part of the change log, for replicas; any thread may use it. It is one chain of
/// blocks, however many read it: a block lasts while it is recent or a cursor has yet to pass it.
class Backlog {
  struct Block;

 public:
  class Cursor {
   public:
    uint64_t offset() const { return offset_; }

   private:
    friend class Backlog;
    std::shared_ptr<Block> block_;
    uint64_t offset_ = 0;
  };

  Backlog() { restart(0, -1); }

  /// Forgets all bytes. `selected_db` is -1 if the next command has to select its database.
  void restart(uint64_t offset, int64_t selected_db);
  void set_capacity(size_t bytes);
  void forget_selection();

  /// These return the offset behind what they add.
  uint64_t append(const Effects& effects);
  /// Commands that are RESP already, and the database that they leave selected, if they select one.
  uint64_t append(std::string_view bytes, std::optional<uint32_t> selected_db = {});

  uint64_t start() const;
  uint64_t end() const;
  uint32_t selected_db() const;

  /// Empty unless `offset` is from `start` to `end`.
  std::optional<Cursor> cursor_at(uint64_t offset) const;
  /// Moves the cursor past some bytes, and gives them. They last until its next read.
  std::string_view read(Cursor& cursor) const;

 private:
  struct Block {
    static constexpr size_t capacity = 64 << 10;

    explicit Block(uint64_t offset) : start(offset) {}
    ~Block();

    uint64_t start;
    size_t size = 0;
    std::shared_ptr<Block> next;
    std::array<char, capacity> bytes;
  };

  void put(std::string_view bytes);
  void trim();
  uint64_t last_end() const { return blocks_.back()->start + blocks_.back()->size; }

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<Block>> blocks_;
  size_t capacity_ = 1 << 20;
  int64_t selected_db_ = -1;
};

}  // namespace seawall::backend
