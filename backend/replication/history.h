#pragma once

#include "backend/replication/backlog.h"
#include "backend/replication/position.h"
#include "wire/random.h"

namespace seawall::backend {

/// Which history of changes a server's data belongs to, and so who may go on from its backlog.
///
/// Whoever starts to write its own changes gives the history a new id, and remembers the old one
/// with the offset at which the two part. So one id and offset never stand for two data sets.
class History {
 public:
  Backlog backlog;

  /// Whether every change is logged. If not, the id and the offset say nothing about the data.
  bool is_kept() const { return kept_; }
  const std::string& id() const { return id_; }
  /// Empty if there is none.
  const std::string& earlier_id() const { return earlier_id_; }
  uint64_t earlier_end() const { return earlier_end_; }

  std::optional<Position> position() const {
    if (!kept_) return std::nullopt;
    return Position{id_, backlog.end(), backlog.selected_db()};
  }

  /// The data is now that of `position`, as after loading a snapshot.
  void jump_to(const Position& position) {
    id_ = position.id;
    earlier_id_.clear();
    backlog.restart(position.offset, position.db);
    kept_ = true;
  }
  void stop_keeping() {
    jump_to({random_hex(history_id_size), backlog.end()});
    kept_ = false;
  }
  /// The primary goes on under this id.
  void continue_as(std::string id) {
    if (id == id_) return;
    earlier_id_ = std::exchange(id_, std::move(id));
    earlier_end_ = backlog.end();
  }
  /// This server's own changes follow from here on.
  void take_over() {
    if (std::exchange(kept_, true)) continue_as(random_hex(history_id_size));
    backlog.forget_selection();
  }

  /// Where a replica at this point goes on; empty if it needs a snapshot.
  std::optional<Backlog::Cursor> cursor_for(std::string_view id, uint64_t offset) const {
    const bool shared = id == id_ || (!id.empty() && id == earlier_id_ && offset <= earlier_end_);
    return kept_ && shared ? backlog.cursor_at(offset) : std::nullopt;
  }

 private:
  std::string id_ = random_hex(history_id_size);
  std::string earlier_id_;
  uint64_t earlier_end_ = 0;
  bool kept_ = false;
};

}  // namespace seawall::backend
