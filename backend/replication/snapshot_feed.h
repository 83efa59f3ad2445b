#pragma once

#include "backend/persistence/snapshot.h"
#include "backend/replication/position.h"
#include "backend/replication/replicas.h"

namespace seawall::backend {

/// Sends one snapshot straight to the sockets of several replicas, at the pace of the slowest.
class SnapshotFeed final : public SnapshotSink {
 public:
  SnapshotFeed(Replicas::Feeds feeds, const Position& position, const Backlog::Cursor& cursor);
  /// Closes the replicas that did not get all of it.
  ~SnapshotFeed() override;

  bool ready() override;
  Status write(std::string_view bytes) override;
  Status finish() override;

 private:
  Replicas::Feeds feeds_;
  std::string end_mark_;
  /// For replicas that must be told the size first.
  std::vector<Feed::Piece> whole_;
  size_t whole_bytes_ = 0;
};

}  // namespace seawall::backend
