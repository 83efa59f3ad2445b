#include "backend/replication/backlog.h"

namespace seawall::backend {

// One at a time, since a long chain would overflow the stack.
Backlog::Block::~Block() {
  while (next && next.use_count() == 1) next = std::shared_ptr(next->next);
}

void Backlog::restart(uint64_t offset, int64_t selected_db) {
  const std::lock_guard lock(mutex_);
  blocks_ = {std::make_shared<Block>(offset)};
  selected_db_ = selected_db;
}

void Backlog::set_capacity(size_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
  trim();
}

void Backlog::forget_selection() {
  const std::lock_guard lock(mutex_);
  selected_db_ = -1;
}

void Backlog::trim() {
  while (blocks_.size() > 1 && last_end() - blocks_[1]->start >= capacity_) blocks_.pop_front();
}

void Backlog::put(std::string_view bytes) {
  while (!bytes.empty()) {
    if (blocks_.back()->size == Block::capacity) {
      blocks_.push_back(blocks_.back()->next = std::make_shared<Block>(last_end()));
      trim();
    }
    Block& last = *blocks_.back();
    const size_t taken = bytes.copy(last.bytes.data() + last.size, Block::capacity - last.size);
    last.size += taken;
    bytes.remove_prefix(taken);
  }
}

uint64_t Backlog::append(const Effects& effects) {
  const std::lock_guard lock(mutex_);
  effects.write(selected_db_, [this](std::string_view bytes) { put(bytes); });
  return last_end();
}

uint64_t Backlog::append(std::string_view bytes, std::optional<uint32_t> selected_db) {
  const std::lock_guard lock(mutex_);
  put(bytes);
  if (selected_db) selected_db_ = *selected_db;
  return last_end();
}

uint64_t Backlog::start() const {
  const std::lock_guard lock(mutex_);
  return blocks_.front()->start;
}

uint64_t Backlog::end() const {
  const std::lock_guard lock(mutex_);
  return last_end();
}

uint32_t Backlog::selected_db() const {
  const std::lock_guard lock(mutex_);
  return std::max<int64_t>(selected_db_, 0);
}

std::optional<Backlog::Cursor> Backlog::cursor_at(uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  const uint64_t first = blocks_.front()->start;
  if (offset < first || offset > last_end()) return std::nullopt;
  Cursor cursor;
  cursor.block_ = blocks_[std::min((offset - first) / Block::capacity, blocks_.size() - 1)];
  cursor.offset_ = offset;
  return cursor;
}

std::string_view Backlog::read(Cursor& cursor) const {
  const std::lock_guard lock(mutex_);
  if (cursor.block_->next && cursor.offset_ == cursor.block_->next->start) {
    cursor.block_ = std::shared_ptr(cursor.block_->next);
  }
  const Block& block = *cursor.block_;
  const size_t used = std::exchange(cursor.offset_, block.start + block.size) - block.start;
  return {block.bytes.data() + used, block.size - used};
}

}  // namespace seawall::backend
