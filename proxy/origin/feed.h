#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "proxy/origin/origin.h"

namespace seawall::proxy {

struct FeedOptions {
  std::string table;        ///< It may be qualified, as in shop.product.
  std::string id;           ///< The id column.
  std::string publication;  ///< PostgreSQL only, and required there.
  std::string slot;         ///< PostgreSQL only: a durable slot. Empty for a temporary one.

  bool operator==(const FeedOptions&) const = default;
};

struct RowChange {
  enum class Kind {
    inserted,
    updated,
    deleted,
    /// A truncation, or a change that names no rows: any row may have changed. It has no id.
    everything,
  };
  Kind kind = Kind::updated;
  /// As the `rows` query would give it. An update of the id itself is a deletion and an insertion.
  std::string id;
};

/// What a feed reports, all on the feed's own thread. A listener that blocks holds the feed back,
/// and loses nothing by it.
class FeedListener {
 public:
  /// Every change committed from now on will be reported. After a `gap`, earlier ones may have been
  /// missed; only a durable slot that already existed starts without one, and may repeat changes.
  virtual void following(bool gap) = 0;
  /// It is no longer following, and tries again by itself. `why` names the origin, and the setting
  /// if the database is not set up for a feed. Called once for each new reason.
  virtual void lost(const std::string& why) = 0;

  /// Committed changes, in order. `serial` goes up by one with each call.
  virtual void changed(std::span<const RowChange> changes, uint64_t serial) = 0;
  /// SELECT sees the changes of all calls up to `serial`. Also called, for all so far, before
  /// `lost`.
  virtual void visible(uint64_t serial) = 0;
  /// Every change that was committed before `time` has been reported. Some ten times a second.
  virtual void current(std::chrono::steady_clock::time_point time) = 0;
  /// The last serial whose changes need never be reported again, which a durable slot is told.
  virtual uint64_t applied() const = 0;

 protected:
  ~FeedListener() = default;
};

/// Follows one table in a database's change log until it is destroyed.
class Feed {
 public:
  virtual ~Feed() = default;
};

/// Whether an origin with this URL can have such a feed. Connects to nothing.
Status check_feed(const std::string& url, const FeedOptions& options);

/// Fails only where `check_feed` does. `listener` must outlive the feed.
Result<std::unique_ptr<Feed>> open_feed(const OriginOptions& origin, const FeedOptions& options,
                                        FeedListener& listener);

}  // namespace seawall::proxy
