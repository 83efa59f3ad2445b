#include "backend/replication/snapshot_feed.h"

#include "wire/headroom.h"
#include "wire/random.h"

namespace seawall::backend {

SnapshotFeed::SnapshotFeed(Replicas::Feeds feeds, const Position& position,
                           const Backlog::Cursor& cursor)
    : feeds_(std::move(feeds)), end_mark_(random_hex(history_id_size)) {
  for (const auto& feed : feeds_) {
    feed->begin_snapshot(cursor);
    if (!feed->traits().predates_psync) {
      feed->send(fmt::format("+FULLRESYNC {} {}\r\n", position.id, position.offset));
    }
    if (feed->traits().takes_end_mark) feed->send(fmt::format("$EOF:{}\r\n", end_mark_));
  }
}

SnapshotFeed::~SnapshotFeed() {
  for (const auto& feed : feeds_) feed->client().kill();
}

bool SnapshotFeed::ready() {
  return std::all_of(feeds_.begin(), feeds_.end(),
                     [](const auto& feed) { return feed->has_room(); });
}

Status SnapshotFeed::write(std::string_view bytes) {
  std::erase_if(feeds_, [](const auto& feed) { return feed->client().closed(); });
  if (feeds_.empty()) return Error("every replica has left");
  if (bytes.empty()) return {};
  const auto piece = std::make_shared<const std::string>(bytes);
  bool keep = false;
  for (const auto& feed : feeds_) {
    keep |= !feed->traits().takes_end_mark;
    if (feed->traits().takes_end_mark) feed->send(piece);
  }
  if (!keep) return {};
  if (!wire::has_headroom(bytes.size(), wire::Claim::store)) {
    return Error("the process has no memory left to hold it for a replica that needs its size");
  }
  whole_.push_back(piece);
  whole_bytes_ += bytes.size();
  return {};
}

Status SnapshotFeed::finish() {
  for (const auto& feed : std::exchange(feeds_, {})) {
    if (feed->traits().takes_end_mark) {
      feed->send(end_mark_);
    } else {
      feed->send(fmt::format("${}\r\n", whole_bytes_));
      for (const Feed::Piece& piece : whole_) feed->send(piece);
    }
    feed->end_snapshot();
  }
  return {};
}

}  // namespace seawall::backend
